//! Tells the compiler which way a branch usually goes. A jump that is taken costs as much as
//! several instructions, which matters because a whole resume takes so few instructions.

/// Marks the calling branch as rare.
#[cold]
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn rarely() {}

/// Gives `condition`, and tells the compiler that it is rarely true.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn unlikely(condition: bool) -> bool {
    if condition {
        rarely();
    }
    condition
}
