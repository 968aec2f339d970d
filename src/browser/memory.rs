//! How much memory a browser holds.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::Browser;

/// The resident bytes of its process and all that descend from it. A page that they share counts for each.
pub fn memory_of(browser: &Browser) -> u64 {
    let Ok(mut system) = System::new() else { return 0 };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_memory);
    let is_own = |process: &&Process| {
        std::iter::successors(Some(*process), |each| system.process(each.parent()?))
            .any(|each| Some(each.pid().as_u32()) == browser.id)
    };
    system.processes().values().filter(is_own).map(Process::memory).sum()
}
