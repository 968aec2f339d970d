//! How much memory a browser holds.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Browser;

/// The resident bytes of its process and all that descend from it. A page that they share counts for each.
/// Of several Firefoxes, the largest counts.
pub fn memory_of(browser: &Browser) -> u64 {
    let Ok(mut system) = System::new() else { return 0 };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_memory);
    let held_by = |root: u32| {
        let is_own = |process: &&Process| {
            std::iter::successors(Some(*process), |each| system.process(each.parent()?))
                .any(|each| each.pid().as_u32() == root)
        };
        system.processes().values().filter(is_own).map(Process::memory).sum()
    };
    browser.processes().into_iter().map(held_by).max().unwrap_or(0)
}
