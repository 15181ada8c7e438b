//! Searches a snapshot for trouble.

use corotick::{CoroutineId, Snapshot, WaitKind};

pub fn findings(snapshot: &Snapshot) -> Vec<String> {
    let name = |&id: &CoroutineId| {
        let name = snapshot.coroutine(id).and_then(|script| script.name());
        name.map_or(id.to_string(), |name| format!("the {name}"))
    };
    let mut findings = Vec::new();

    // Only the game can know that a signal will never come, so this one is a suspicion.
    for script in snapshot.coroutines() {
        let [wait] = script.waits() else { continue };
        let is_old = script.age().as_secs() >= 5 && !snapshot.deferred().contains(&script.id());
        if let (WaitKind::Signal, Some(place), true) = (wait.kind(), wait.location(), is_old) {
            let name = name(&script.id());
            findings.push(format!("stuck? {name} still waits for a signal at {place}"));
        }
    }
    for cycle in snapshot.deadlocks() {
        let names: Vec<_> = cycle.iter().map(name).collect();
        findings.push(format!("deadlock: {} join each other", names.join(" and ")));
    }
    for cycle in snapshot.permit_deadlocks() {
        let Some(script) = snapshot.coroutine(cycle[0]) else {
            continue;
        };
        for permit in script.waits().iter().flat_map(|wait| wait.permits()) {
            let (name, place) = (name(&script.id()), permit.location());
            findings.push(format!(
                "deadlock: {name} waits for the permit that was taken at {place}"
            ));
        }
    }
    for id in snapshot.deferred() {
        findings.push(format!("runaway: {} hit the resume limit", name(id)));
    }
    findings
}
