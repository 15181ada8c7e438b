//! What a program does to scopes.

use super::api;
use super::stage::{Actor, Actors};
use crate::coverage::Feature;
use crate::program::{Engine, Place, ScopeChange, Slot};
use crate::trace::{Event, Float, Probe};

pub enum Hold {
    Pause { _hold: api::PauseHold },
    Scale(api::TimeScaleHold),
    Skip { _hold: api::SkipHold },
}

impl Actor {
    pub fn scope_at(&self, place: Place) -> Option<api::ScopeHandle> {
        match place {
            Place::Here if self.is_inside => Some(api::current_scope()),
            Place::Here => Some(self.root().clone()),
            Place::Scope(slot) => self.scopes.peek(slot, |scope| scope.handle()),
            Place::Outliving(slot) => self.scope_handles.get(slot),
        }
    }

    pub fn new_scope(&self, parent: Place) -> Option<api::Scope> {
        match parent {
            Place::Here if self.is_inside => Some(api::new_scope()),
            Place::Here => self.scopes.peek(0, |scope| scope.new_child()),
            _ => self.scope_at(parent).map(|scope| scope.new_child()),
        }
    }

    pub fn change_scope(&self, scope: &api::ScopeHandle, change: ScopeChange) {
        let reach = |feature: Feature| feature.reach_if(!scope.is_empty());
        match change {
            ScopeChange::Pause => {
                reach(Feature::Pause);
                scope.pause();
            }
            ScopeChange::Resume => {
                reach(Feature::Resume);
                scope.resume();
            }
            ScopeChange::Scale(scale) => {
                reach(Feature::Scale);
                scope.set_time_scale(scale);
            }
            ScopeChange::CancelAll => {
                reach(Feature::CancelAll);
                scope.cancel_all();
            }
            ScopeChange::Manual(is_manual) => {
                reach(Feature::Manual);
                scope.set_manual(is_manual);
            }
            ScopeChange::HoldPause(slot) => {
                reach(Feature::HoldPause);
                self.holds.put(
                    slot,
                    Hold::Pause {
                        _hold: scope.hold_pause(),
                    },
                );
            }
            ScopeChange::HoldScale(slot, scale) => {
                reach(Feature::HoldScale);
                self.holds
                    .put(slot, Hold::Scale(scope.hold_time_scale(scale)));
            }
            ScopeChange::HoldSkip(slot) => {
                Feature::HoldSkip.reach_if(scope.is_skipping());
                self.holds.put(
                    slot,
                    Hold::Skip {
                        _hold: scope.hold_skip(),
                    },
                );
            }
            // Only an owner can drop a scope, and the root cannot be skipped.
            ScopeChange::Drop => {}
            ScopeChange::Skip if scope.id() == self.root().id() => {}
            ScopeChange::Skip => {
                reach(Feature::Skip);
                scope.skip();
                self.hurried.borrow_mut().push(scope.clone());
            }
            ScopeChange::FastForward(secs) => {
                reach(Feature::FastForward);
                scope.fast_forward(secs);
                self.hurried.borrow_mut().push(scope.clone());
            }
            ScopeChange::StopSkipping => {
                Feature::StopSkipping.reach_if(scope.is_skipping());
                scope.stop_skipping();
            }
        }
    }

    pub fn skip_with(&self, place: Place, engine: &Engine) {
        let Some(scope) = self.scope_at(place) else {
            return;
        };
        if !self.has_engines || scope.id() == self.root().id() {
            return self.change_scope(&scope, ScopeChange::Skip);
        }
        let (actor, actions) = (self.outside(), engine.actions.clone());
        let tracked = actor.track(Some(Probe::Engine), Some(engine.on_drop.clone()));
        let mut is_time_to_act = (0..).map({
            let acts_in_call = engine.acts_in_call;
            move |call| call == acts_in_call
        });
        self.hurried.borrow_mut().push(scope.clone());
        scope.skip_with(move |_: &mut Actors, dt| {
            let _owned = &tracked;
            actor.log(Event::EngineCalled(Float(dt)));
            actor.stop_endless_skips();
            if is_time_to_act.next() == Some(true) {
                actor.act_all(&actions);
            }
        });
    }

    pub fn set_held_scale(&self, slot: Slot, scale: f32) {
        self.holds.peek(slot, |hold| {
            if let Hold::Scale(hold) = hold {
                Feature::SetHeldScale.reach();
                hold.set(scale);
            }
        });
    }

    pub fn stop_endless_skips(&self) {
        let mut hurried = self.hurried.borrow_mut();
        hurried.retain(|scope| scope.is_skipping());
        match self.skip_patience.get() {
            _ if hurried.is_empty() => {}
            0 => {
                // The end of a skip drops its engine, which may begin another skip.
                let scopes = hurried.clone();
                drop(hurried);
                scopes.iter().for_each(|scope| scope.stop_skipping());
            }
            left => self.skip_patience.set(left - 1),
        }
    }
}
