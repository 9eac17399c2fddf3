//! Graphs.

/// Writes every method of [`Graphs`](crate::driver::Graphs) but `add_node` and `update_launch`.
#[macro_export]
macro_rules! gpu_graphs {
    (
        create: $create:ident,
        destroy: $destroy:ident,
        instantiate: $instantiate:ident,
        destroy_executable: $destroy_executable:ident,
        begin_capture: $begin_capture:ident,
        end_capture: $end_capture:ident,
    ) => {
        fn create_graph(&self, device: DeviceId) -> Result<RawGraph> {
            let api = self.enter(device)?;
            // SAFETY: it writes one handle.
            Ok(RawGraph { device, handle: unsafe { get!(api.$create(0)) }? })
        }

        unsafe fn destroy_graph(&self, graph: RawGraph) -> Result<()> {
            let api = self.enter(graph.device)?;
            // SAFETY: the graph is alive.
            unsafe { call!(api.$destroy(graph.handle)) }
        }

        unsafe fn instantiate(&self, graph: RawGraph) -> Result<RawExecutable> {
            let api = self.enter(graph.device)?;
            // SAFETY: the graph is alive.
            Ok(RawExecutable { device: graph.device, handle: unsafe { get!(api.$instantiate(graph.handle, 0)) }? })
        }

        unsafe fn destroy_executable(&self, executable: RawExecutable) -> Result<()> {
            let api = self.enter(executable.device)?;
            // SAFETY: the executable is alive.
            unsafe { call!(api.$destroy_executable(executable.handle)) }
        }

        unsafe fn begin_capture(&self, stream: RawStream) -> Result<()> {
            // Stricter modes would forbid allocation meanwhile, and an end on another thread.
            let api = self.enter(stream.device)?;
            // SAFETY: the stream is alive.
            unsafe { call!(api.$begin_capture(stream.handle, $crate::driver::RELAXED_CAPTURE)) }
        }

        unsafe fn end_capture(&self, stream: RawStream) -> Result<RawGraph> {
            let (api, mut handle) = (self.enter(stream.device)?, 0);
            // SAFETY: the stream is alive.
            unsafe { call!(api.$end_capture(stream.handle, &mut handle)) }?;
            Ok(RawGraph { device: stream.device, handle })
        }
    };
}
