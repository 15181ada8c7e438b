//! Reads what each coroutine is waiting on, from what the waits need to keep anyway.

use super::data::{Axis, Core, Task, WaitState, bit};
use super::{route, timers};
use crate::values::{CoroutineId, Phase, Site, WaitKind};

pub(crate) struct OpenWait {
    pub owner: CoroutineId,
    pub kind: WaitKind,
    pub site: Site,
    pub nanos_left: Option<u64>,
    pub frames_left: Option<u64>,
    pub joins: Option<CoroutineId>,
    pub phase: Option<Phase>,
    pub is_endless: bool,
}

/// The waits of live coroutines that have not ended, by owner.
pub(crate) fn open_waits(core: &Core, coroutines: &[Task]) -> Vec<OpenWait> {
    let own = coroutines.iter().filter(|task| !task.has(bit::ROUTED));
    let routes = core.waits.routes.borrow();
    let routed = routes.iter().map(|(_, route)| &route.slot);
    let mut waits: Vec<_> = own.chain(routed).filter_map(describe).collect();
    waits.sort_by_key(|wait| (wait.owner, wait.site));
    waits
}

fn describe(slot: &Task) -> Option<OpenWait> {
    let left = |axis: Axis| {
        let node = timers::holder(slot, slot.wait_state());
        let deadline = node.dial(axis).waits.borrow().deadline(slot.position.get());
        Some(deadline - axis.of(node.read()).0)
    };
    let (nanos_left, frames_left) = match slot.wait_state() {
        WaitState::Free | WaitState::Fired | WaitState::Abandoned => return None,
        WaitState::WantsFrame | WaitState::NextFrame => (None, Some(1)),
        WaitState::FrameCame => (None, Some(0)),
        WaitState::Kept => (Some(0), None),
        WaitState::AmongTimers | WaitState::Lifted => (left(Axis::Time), None),
        WaitState::AmongFrames => (None, left(Axis::Frames)),
        WaitState::Listed | WaitState::Endless => (None, None),
    };
    let kind = slot.wait_kind();
    let phase = || slot.core().waits.phases.borrow()[slot.position.get() as usize].0;
    Some(OpenWait {
        owner: route::owner(slot)?.coroutine_id(),
        kind,
        site: slot.site.get(),
        nanos_left,
        frames_left,
        joins: Some(CoroutineId(route::key(slot))).filter(|id| kind == WaitKind::Join && id.0 != 0),
        phase: (kind == WaitKind::Phase).then(phase),
        is_endless: slot.wait_state() == WaitState::Endless,
    })
}

/// Who has been deferred since the last tick began.
pub(crate) fn runaways(core: &Core) -> Vec<CoroutineId> {
    let (tick, ids) = &*core.run.runaways.borrow();
    if *tick == core.tick.get() {
        ids.clone()
    } else {
        Vec::new()
    }
}
