// The calls of libcuda for graphs of kernel nodes. This is the end of driver.cpp, whose state it uses.

namespace {

struct KernelNodeParams {
    Handle function;
    Dim blocks, threads;
    unsigned shared_bytes;
    void **parameters, **extra;
    Handle kernel, context;
};

struct Graph {
    Context* context;
    std::vector<Node> nodes;
    std::vector<Handle> handles;
};

struct Executable {
    Context* context;
    Handle graph;
    std::vector<Node> nodes;
};

auto& graphs = *new std::map<Handle, Graph>;
auto& executables = *new std::map<Handle, Executable>;

Result describe(Context* context, const KernelNodeParams& params, Node& node) {
    REQUIRE(!params.kernel && !params.context, INVALID_VALUE, "the stand-in takes only a function");
    node.grid = {params.blocks, params.threads, params.shared_bytes, {}};
    return complete(context, params.function, params.parameters, params.extra, node);
}

size_t place_of(const Graph& graph, Handle node) {
    return std::find(graph.handles.begin(), graph.handles.end(), node) - graph.handles.begin();
}

// Of the nodes that are ready, the one that was added last always runs first.
Result run_graph(const std::vector<Node>& nodes) {
    std::vector<bool> done(nodes.size());
    auto is_ready = [&](size_t at) {
        const auto& after = nodes[at].after;
        return !done[at] && std::all_of(after.begin(), after.end(), [&](size_t earlier) { return done[earlier]; });
    };
    for (size_t left = nodes.size(); left > 0; left--) {
        size_t at = nodes.size() - 1;
        while (!is_ready(at)) at--;
        if (Result error = run_kernel(nodes[at].kernel, nodes[at].grid)) return error;
        done[at] = true;
    }
    return SUCCESS;
}

}  // namespace

EXPORT Result cuGraphCreate(Handle* handle, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == 0, INVALID_VALUE, "flags");
    return create(graphs, handle, {context, {}, {}});
}

EXPORT Result cuGraphDestroy(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(graph, graphs, handle);
    return graphs.erase(handle), SUCCESS;
}

EXPORT Result cuGraphAddKernelNode_v2(Handle* handle, Handle graph_handle, const Handle* dependencies, size_t count,
                                      const KernelNodeParams* params) {
    ENTER_CONTEXT();
    LOOK_UP(graph, graphs, graph_handle);
    Node node;
    for (size_t i = 0; i < count; i++) {
        size_t earlier = place_of(graph, dependencies[i]);
        REQUIRE(earlier < graph.nodes.size(), INVALID_VALUE, "a dependency is not a node of this graph");
        REQUIRE(!std::count(node.after.begin(), node.after.end(), earlier), INVALID_VALUE, "a dependency is repeated");
        node.after.push_back(earlier);
    }
    if (Result error = describe(context, *params, node)) return error;
    graph.nodes.push_back(node);
    graph.handles.push_back(*handle = ++last_handle);
    return SUCCESS;
}

EXPORT Result cuGraphInstantiateWithFlags(Handle* handle, Handle graph_handle, unsigned long long flags) {
    ENTER_CONTEXT();
    LOOK_UP(graph, graphs, graph_handle);
    REQUIRE(flags == 0, INVALID_VALUE, "flags that the stand-in lacks");
    return create(executables, handle, {context, graph_handle, graph.nodes});
}

EXPORT Result cuGraphExecDestroy(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(executable, executables, handle);
    return executables.erase(handle), SUCCESS;
}

EXPORT Result cuGraphExecKernelNodeSetParams_v2(Handle handle, Handle node_handle, const KernelNodeParams* params) {
    ENTER_CONTEXT();
    LOOK_UP(executable, executables, handle);
    LOOK_UP(graph, graphs, executable.graph);
    size_t at = place_of(graph, node_handle);
    REQUIRE(at < executable.nodes.size(), INVALID_VALUE, "the node is not one of this graph's");
    Node node = executable.nodes[at];
    if (Result error = describe(context, *params, node)) return error;
    return executable.nodes[at] = node, SUCCESS;
}

// A launch keeps the parameters that the nodes had when it was queued.
EXPORT Result cuGraphLaunch(Handle handle, Handle stream_handle) {
    ENTER_CONTEXT();
    LOOK_UP(executable, executables, handle);
    LOOK_UP(stream, streams, named(context, stream_handle));
    return enqueue(stream, [nodes = executable.nodes] { return run_graph(nodes); });
}
