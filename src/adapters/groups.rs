//! Which tools each group holds, given what the upstreams offer at present.

use std::collections::{HashMap, HashSet, hash_map};
use std::sync::Arc;

use super::files::Fault;
use super::files::format::Group;
use super::set::Set;
use super::{Clash, GroupStatus};
use crate::tool::{Entry, lint};

#[derive(Default)]
pub struct Arrangement {
    pub groups: Vec<(String, Vec<Arc<Entry>>)>,
    pub statuses: Vec<GroupStatus>,
    pub clashes: Vec<Clash>,
}

/// `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, pattern)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    between.and_then(|rest| middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// Refuses what can be known to be wrong before any upstream has answered. `names` are Niju's and the HTTP adapters'.
pub fn check(group: &Group, set: &Set, names: &HashSet<String>) -> Result<(), Fault> {
    if !(1..=64).contains(&group.name.len()) || !group.name.chars().all(lint::is_name_char) {
        return Err(Fault::new("name", "write 1 to 64 of A-Z a-z 0-9 _ -, since it goes into a URL and a scope"));
    }
    if set.groups.iter().any(|earlier| earlier.name == group.name) {
        return Err(Fault::new("name", format!("there is already a group named {}", group.name)));
    }
    if group.tools.is_empty() && group.upstreams.is_empty() {
        return Err(Fault::new("name", format!("the group {} lists no `tools`", group.name)));
    }
    if let Some(name) = group.upstreams.iter().find(|name| set.upstream(name).is_none()) {
        return Err(Fault::new(format!("upstreams.{name}"), "NIJU_ADAPTERS has no MCP upstream of this name"));
    }
    let possible = |name: &String| {
        name.contains('*') || names.contains(name) || set.upstreams().any(|upstream| upstream.could_offer(name))
    };
    match group.tools.iter().find(|name| !possible(name)) {
        Some(name) => {
            Err(Fault::new(format!("tools.{name}"), "neither NIJU_ADAPTERS nor Niju has a tool of this name"))
        }
        None => Ok(()),
    }
}

/// Of two tools with one name, the first wins: Niju's own, then HTTP adapters, then upstreams in the files' order.
pub fn arrange(set: &Set, own: &[Arc<Entry>]) -> Arrangement {
    let mut arrangement = Arrangement::default();
    let own = own.iter().map(|entry| (Source::Own, entry.clone()));
    let adapters = set.adapters.iter().map(|adapter| (Source::Adapter, adapter.entry.clone()));
    let relayed = set.upstreams().flat_map(|upstream| {
        upstream.offer().tools.into_iter().map(|(_, entry)| (Source::Upstream(&upstream.link.name), entry))
    });
    let (mut served, mut by_name) = (Vec::<(Source, Arc<Entry>)>::new(), HashMap::new());
    for (source, entry) in own.chain(adapters).chain(relayed) {
        match by_name.entry(entry.name.clone()) {
            hash_map::Entry::Vacant(free) => {
                free.insert(served.len());
                served.push((source, entry));
            }
            hash_map::Entry::Occupied(taken) => {
                let kept = served[*taken.get()].0.describe();
                arrangement.clashes.push(Clash { tool: entry.name.to_string(), kept, dropped: source.describe() });
            }
        }
    }

    let all = |wanted: &dyn Fn(Source, &str) -> bool| -> Vec<usize> {
        (0..served.len()).filter(|&index| wanted(served[index].0, &served[index].1.name)).collect()
    };
    for group in &set.groups {
        let (mut chosen, mut missing) = (Vec::new(), Vec::new());
        for name in &group.tools {
            let found = match name.contains('*') {
                // Niju's own tools read personal data, so they join a group by name only.
                true => all(&|source, tool| source != Source::Own && matches(name, tool)),
                false => by_name.get(name.as_str()).copied().into_iter().collect(),
            };
            missing.extend(found.is_empty().then(|| name.clone()));
            chosen.extend(found);
        }
        for name in &group.upstreams {
            chosen.extend(all(&|source, _| source == Source::Upstream(name)));
        }
        let mut seen = HashSet::new();
        let entries: Vec<_> =
            chosen.into_iter().filter(|&index| seen.insert(index)).map(|index| served[index].1.clone()).collect();
        let tools = entries.iter().map(|entry| entry.name.to_string()).collect();
        arrangement.statuses.push(GroupStatus { name: group.name.clone(), tools, missing });
        arrangement.groups.push((group.name.clone(), entries));
    }
    arrangement
}

#[derive(Clone, Copy, PartialEq)]
enum Source<'a> {
    Own,
    Adapter,
    Upstream(&'a str),
}

impl Source<'_> {
    fn describe(self) -> String {
        match self {
            Self::Own => "Niju".into(),
            Self::Adapter => "an HTTP adapter".into(),
            Self::Upstream(name) => format!("the upstream {name}"),
        }
    }
}
