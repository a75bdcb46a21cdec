//! Sharing the built-in Postgres between `niju` processes: the first one in starts it, the last one out stops it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, bail};
use sqlx::postgres::PgConnectOptions;

use super::cluster::{Cluster, PORT, ROLE};
use super::{Binaries, Purpose, create_private_folder};

const WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub struct Builtin {
    socket_folder: PathBuf,
    leave: mpsc::Sender<()>,
    keeper: Option<JoinHandle<()>>,
}

impl Builtin {
    pub async fn open(data_folder: &Path, purpose: Purpose) -> anyhow::Result<Self> {
        let folder = std::path::absolute(data_folder)?.join("postgres");
        let major = Cluster::major_at(&folder.join("cluster"))?;
        if major.is_none() && purpose == Purpose::Use {
            bail!(
                "there is no database in {}. Check NIJU_DATA_DIR and NIJU_DATABASE_URL, or create one with `niju init`",
                data_folder.display()
            );
        }
        create_private_folder(&folder)?;
        let binaries = Binaries::obtain(major).await.map_err(|error| match major {
            Some(major) => error.context(format!(
                "the database in {} was made by Postgres {major} and is untouched. To move to another version, install \
                 Postgres {major} again, run `niju backup FILE`, then `niju restore FILE --move` with a new NIJU_DATA_DIR",
                data_folder.display()
            )),
            None => error,
        })?;
        let cluster = Cluster::open(folder.join("cluster"))?;
        let socket_folder = cluster.socket_folder();
        let lock = |name| File::create(folder.join(name)).with_context(|| format!("cannot write {}", folder.display()));
        let keeper =
            Keeper { turn: lock("turn.lock")?, users: lock("users.lock")?, folder, cluster, binaries, purpose };

        let (started, outcome) = tokio::sync::oneshot::channel();
        let (leave, left) = mpsc::channel();
        let keeper = thread::spawn(move || keeper.run(started, &left));
        let builtin = Self { socket_folder, leave, keeper: Some(keeper) };
        outcome.await??;
        Ok(builtin)
    }

    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.socket_folder)
            .port(PORT)
            .ssl_mode(sqlx::postgres::PgSslMode::Disable)
            .username(ROLE)
            .database("postgres")
    }
}

impl Drop for Builtin {
    fn drop(&mut self) {
        let _ = self.leave.send(());
        let _ = self.keeper.take().map(JoinHandle::join);
    }
}

/// Lives on a thread of its own, since a tethered Postgres ends with the thread that started it.
struct Keeper {
    folder: PathBuf,
    cluster: Cluster,
    binaries: Binaries,
    purpose: Purpose,
    /// Held alone while starting or stopping.
    turn: File,
    /// Held shared by every process that uses the database.
    users: File,
}

impl Keeper {
    fn run(self, started: tokio::sync::oneshot::Sender<anyhow::Result<()>>, left: &mpsc::Receiver<()>) {
        let mut child = match self.in_turn(|| self.enter()) {
            Ok(child) => child,
            Err(error) => return drop(started.send(Err(error))),
        };
        let _ = started.send(Ok(()));
        while left.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            let ours_runs = child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)));
            if self.purpose == Purpose::Serve && !ours_runs && !self.cluster.is_ready() {
                tracing::warn!("the built-in Postgres has stopped; starting it again");
                match self.in_turn(|| self.enter()) {
                    Ok(restarted) => child = restarted,
                    Err(error) => tracing::error!("{error:#}"),
                }
            }
        }
        let _ = self.in_turn(|| {
            self.users.unlock()?;
            if self.users.try_lock().is_ok() {
                self.cluster.stop();
                self.users.unlock()?;
            }
            Ok(child.as_mut().map(Child::try_wait))
        });
    }

    fn enter(&self) -> anyhow::Result<Option<Child>> {
        self.users.lock_shared()?;
        if Cluster::major_at(&self.folder.join("cluster"))?.is_none() {
            self.cluster.create(&self.binaries)?;
        }
        self.cluster.start(&self.binaries, self.purpose == Purpose::Serve)
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        self.turn.lock()?;
        let outcome = work();
        self.turn.unlock()?;
        outcome
    }
}
