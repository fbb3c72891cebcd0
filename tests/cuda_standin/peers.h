// The calls that join two devices. Streams run only when waited for, so a copy that lacks an event gives wrong data.

EXPORT Result cuCtxEnablePeerAccess(Context* peer, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags == 0 && peer != context && peer->retained, INVALID_VALUE, "no other context");
    return SUCCESS;
}

EXPORT Result cuMemcpyPeerAsync(Address to, Context* ours, Address from, Context* theirs, size_t size, Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    REQUIRE(resolve(ours, to, size) && resolve(theirs, from, size), INVALID_VALUE, "not within an allocation");
    return enqueue(stream, [=] {
        char *target = resolve(ours, to, size), *source = resolve(theirs, from, size);
        return target && source ? (memcpy(target, source, size), SUCCESS) : freed_early();
    });
}
