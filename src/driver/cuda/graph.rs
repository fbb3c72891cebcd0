//! A batch of launches as a CUDA graph.

use std::any::Any;
use std::ptr;

use super::Cuda;
use super::api::{self, CUDA_KERNEL_NODE_PARAMS, CUgraph, CUgraphExec, CUgraphNode, CUresult, check};
use super::context::{Context, Current};
use super::kernel::{Kernel, Limits, Shared};
use crate::driver::Result;
use crate::driver::extras::{Batch, Node};
use crate::limits::MAX_AXES;

const ACTION: &str = "make a graph";

pub struct Graph {
    context: &'static Context,
    limits: Limits,
    /// For each node, the addresses that the driver fills in.
    shared: Vec<Shared>,
    /// Kept because its nodes name those of `executable`.
    template: CUgraph,
    nodes: Vec<CUgraphNode>,
    executable: CUgraphExec,
}

// SAFETY: any thread may use a graph, one at a time.
unsafe impl Send for Graph {}

fn kernel_of<'a>(node: &Node<'a>) -> &'a Kernel {
    (node.program as &dyn Any).downcast_ref().expect("the program is this driver's")
}

impl Graph {
    /// `None` if a launch needs several grids. No kernel prints.
    pub fn new(device: &Cuda, nodes: &[Node]) -> Result<Option<Graph>> {
        let (context, limits, reports) = (device.context()?, device.limits, device.reports()?);
        let is_cut = |node: &Node| {
            (0..MAX_AXES).any(|axis| node.launch.grid[axis] > limits.grid[axis])
                || kernel_of(node).slices(&node.launch, limits).stop_at_fault
        };
        if nodes.iter().any(is_cut) {
            return Ok(None);
        }
        let current = context.enter()?;
        let shared = nodes.iter().map(|node| kernel_of(node).shared(reports, &current)).collect::<Result<_>>()?;
        let mut template = ptr::null_mut();
        // SAFETY: zero is the only valid flag.
        check(unsafe { api::cuGraphCreate(&mut template, 0) }, ACTION)?;
        // From here on, an error destroys what has been made.
        let mut graph = Graph { context, limits, shared, template, nodes: Vec::new(), executable: ptr::null_mut() };
        for (at, node) in nodes.iter().enumerate() {
            let after: Vec<_> = node.after.iter().map(|&earlier| graph.nodes[earlier]).collect();
            let (first, mut added) = (if after.is_empty() { ptr::null() } else { after.as_ptr() }, ptr::null_mut());
            // SAFETY: the dependencies are this graph's, and the driver copies the parameters.
            graph.describe(&current, at, node, |params| unsafe {
                api::cuGraphAddKernelNode_v2(&mut added, template, first, after.len(), params)
            })?;
            graph.nodes.push(added);
        }
        // SAFETY: the template is whole.
        let made = || unsafe { api::cuGraphInstantiateWithFlags(&mut graph.executable, template, 0) };
        check(current.needing_memory(made), ACTION)?;
        Ok(Some(graph))
    }

    /// Lends `call` the driver's description of a node.
    fn describe(
        &self,
        current: &Current,
        at: usize,
        node: &Node,
        call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> CUresult,
    ) -> Result<()> {
        let (kernel, launch) = (kernel_of(node), &node.launch);
        kernel.reserve_shared_memory(current, launch, self.limits)?;
        let mut parameters = kernel.parameters(launch, &self.shared[at]);
        let params = CUDA_KERNEL_NODE_PARAMS {
            func: kernel.function,
            gridDimX: launch.grid[0] as u32,
            gridDimY: launch.grid[1] as u32,
            gridDimZ: launch.grid[2] as u32,
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.dynamic_local_bytes as u32,
            kernelParams: parameters.as_mut_ptr(),
            extra: ptr::null_mut(),
            kern: ptr::null_mut(),
            ctx: ptr::null_mut(),
        };
        check(call(&params), ACTION)
    }
}

impl Batch for Graph {
    unsafe fn submit(&self) -> Result<()> {
        let current = self.context.enter()?;
        // SAFETY: the caller vouches for the launches.
        let queued = current.needing_memory(|| unsafe { api::cuGraphLaunch(self.executable, current.stream()) });
        check(queued, "launch a graph")
    }

    fn update(&mut self, at: usize, node: &Node) -> Result<()> {
        // SAFETY: the node is the template's. Launches that are already queued keep the parameters that they had.
        self.describe(&self.context.enter()?, at, node, |params| unsafe {
            api::cuGraphExecKernelNodeSetParams_v2(self.executable, self.nodes[at], params)
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if let Ok(_current) = self.context.enter() {
            // SAFETY: neither is used again. The driver keeps a graph that is queued until it has run.
            unsafe {
                if !self.executable.is_null() {
                    api::cuGraphExecDestroy(self.executable);
                }
                api::cuGraphDestroy(self.template);
            }
        }
    }
}
