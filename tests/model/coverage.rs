//! What the programs reached, so that a generator that misses a feature fails the test.

use std::cell::RefCell;

macro_rules! features {
    ($($feature:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Feature { $($feature),* }

        impl Feature {
            pub const ALL: &[Feature] = &[$(Feature::$feature),*];
        }
    };
}

features! {
    // Waits that ended.
    Frames Seconds RealSeconds Until While Timeline Interval CatchUpInterval SkipMissedInterval
    Tween Empty Budget Phase Signal Subscription Join SharedJoin UntypedJoin GuardedJoin
    SelfWake StoredWaker Race Timeout TimedOut Unless Stopped Both Unordered PollEveryFrame
    ForeignWaker MovedWait For UntilTime TimelineTween Watch Acquire RaceOfThree Echo JoinCancelled
    // Calls that had something to act on.
    TryTake Cancel CancelOnDrop CancelAll DropScope Pause Resume Scale Flush With NotLent
    AlreadyBorrowed ExitGuard ClosedSignal TickScope Manual HoldPause HoldScale HoldSkip
    SetHeldScale Skip FastForward StopSkipping TryAcquire TryAcquireRefused
    // Rules that came into play.
    InvalidDt SaturatedClock WakeKeptByPause TurnKeptByPause WakeFromOtherThread ResumeLimit
    SpawnDepthLimit InstantEndLimit BudgetTurn TimelineCatchesUp IntervalSkips QueuedCancel
    CancelWhilePolled SpawnRefused DeferredExitGuard
    OverdueWake PromotedWake CatchUp OverdueInMidRun OverdueAfterPausedTick DelayedWake KeptForAnotherRun PauseOverridden
    PausedManualStep ExtraFrame EmptyFramesJumped ShortenedFrame SharedExtraFrame SkipForbidden SkipGoesOnLater
    OutsiderInExtraFrame InnerSkipGoesFirst StepFollowsDt SkipGaveUp SkipHeldBack OnlyAmbientOnTime
    MainInChildScope EngineCalled EnginePanic EngineStopsScene WholeRate LongTimeline
    ExtraFrameForGuard HaltedAtWait CombinatorHeldOver JoinCounts
    OwnValueCounts IntervalOwes PermitHandedOver PausedWaiterPassedOver UnusedPermitReturned
    BodyPanic DestructorPanic OutputPanic RaisedPanic HandledPanic
    CrowdOfTimers CrowdOfFrameWaits CrowdOfTimedScopes
    // Answers of corotick's `next_wake` that could have been late.
    WakeAfter WakeIdle
}

thread_local! {
    static REACHED: RefCell<[bool; Feature::ALL.len()]> =
        const { RefCell::new([false; Feature::ALL.len()]) };
}

impl Feature {
    pub fn reach(self) {
        self.reach_if(true);
    }

    pub fn reach_if(self, condition: bool) {
        REACHED.with_borrow_mut(|reached| reached[self as usize] |= condition);
    }
}

/// The features reached on this thread since the last call.
pub fn take_reached() -> impl Iterator<Item = Feature> {
    let reached = REACHED.replace([false; Feature::ALL.len()]);
    let all = Feature::ALL.iter().copied();
    all.filter(move |&feature| reached[feature as usize])
}
