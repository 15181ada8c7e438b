//! A coroutine's output, for code that does not know its type.

use std::any::{Any, type_name};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::mem::discriminant;

/// An output that no handle can take: see [`on_unclaimed_output`](crate::plugin::on_unclaimed_output).
pub struct UnclaimedOutput<'a>(pub(crate) &'a mut dyn AnyOutput);

impl UnclaimedOutput<'_> {
    /// The output, if it is a `T`.
    pub fn downcast_mut<T: Any>(&mut self) -> Option<&mut T> {
        AnyOutput::as_any_mut(&mut *self.0).downcast_mut()
    }

    /// Whether the output is an `Err` of a `Result<_, E>`. Unlike a downcast, this works whatever the
    /// type of the `Ok` value is. It recognizes `E` by its [`type_name`].
    pub fn is_err_of<E>(&self) -> bool {
        let name = AnyOutput::type_name(&*self.0);
        let result = type_name::<Result<(), ()>>();
        name.split('<').next() == result.split('<').next()
            && name.ends_with(&format!(", {}>", type_name::<E>()))
            && AnyOutput::has_discriminant_of_err(&*self.0)
    }
}

impl fmt::Debug for UnclaimedOutput<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "UnclaimedOutput<{}>", AnyOutput::type_name(&*self.0))
    }
}

/// What can be asked of a value of any type.
pub(crate) trait AnyOutput {
    fn as_any_mut(&mut self) -> &mut dyn Any;

    fn type_name(&self) -> &'static str;

    /// The answer means nothing unless the value is a `Result`.
    fn has_discriminant_of_err(&self) -> bool;
}

impl<T: Any> AnyOutput for T {
    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn type_name(&self) -> &'static str {
        type_name::<T>()
    }

    fn has_discriminant_of_err(&self) -> bool {
        // The discriminants of two types cannot be compared, but their hashes can.
        let (hasher, err) = (RandomState::new(), Err::<(), ()>(()));
        hasher.hash_one(discriminant(self)) == hasher.hash_one(discriminant(&err))
    }
}
