//! Lets code that is not async, such as the renderer, wait for the network.

use tokio::runtime::Handle;

#[derive(Clone)]
pub struct Waiter(Handle);

impl Waiter {
    /// It has to be made inside the runtime, and can then be used on any thread.
    pub fn new() -> Self {
        Self(Handle::current())
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::task::block_in_place(|| self.0.block_on(work))
    }
}
