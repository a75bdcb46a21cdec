//! One built-in Postgres for the whole test run, with a database per test.

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use niju::db::{Builtin, Purpose};
use sqlx::{AssertSqlSafe, ConnectOptions};

/// Never dropped: Postgres is tethered to this process and ends with it.
static POSTGRES: LazyLock<Builtin> = LazyLock::new(|| {
    let start = async {
        let postgres =
            Builtin::open(&Path::new(env!("CARGO_BIN_EXE_niju")).with_file_name("test-data"), Purpose::Serve)
                .await
                .unwrap();
        drop_leftovers(&postgres).await;
        postgres
    };
    // The first test to ask is already inside a runtime.
    std::thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(start)).join().unwrap()
});

/// An empty database.
#[derive(Clone)]
pub struct TestDatabase {
    pub url: String,
}

impl TestDatabase {
    pub async fn create() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let options = POSTGRES.options();
        let mut connection = options.connect().await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
        Self { url: format!("postgres:///{name}?user=niju&host={}", options.get_socket().unwrap().display()) }
    }
}

async fn drop_leftovers(postgres: &Builtin) {
    let mut connection = postgres.options().connect().await.unwrap();
    let names = sqlx::query_scalar::<_, String>("SELECT datname::text FROM pg_database WHERE datname LIKE 'test%'");
    for name in names.fetch_all(&mut connection).await.unwrap() {
        let owner = nix::unistd::Pid::from_raw(name.split('_').nth(1).unwrap().parse().unwrap());
        if nix::sys::signal::kill(owner, None).is_err() {
            sqlx::raw_sql(AssertSqlSafe(format!("DROP DATABASE IF EXISTS {name}")))
                .execute(&mut connection)
                .await
                .unwrap();
        }
    }
}
