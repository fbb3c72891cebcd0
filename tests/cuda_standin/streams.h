// The calls for streams and events. Work runs only when something waits for it, so a missing event gives wrong data.

namespace {

// How often the host has waited for a stream, an event or a context.
size_t host_waits;

// Nothing is really captured: whatever would join a capture, or may not be done during one, spoils it.
Result spoil_capture(Stream& stream) {
    if (stream.capture == Capture::NONE) return SUCCESS;
    stream.capture = Capture::SPOILT;
    return refuse(STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured");
}

Result spoil_captures(const Context* context) {
    Result result = SUCCESS;
    for (auto& [handle, stream] : streams) {
        if (stream.context == context && spoil_capture(stream)) result = STREAM_CAPTURE_UNSUPPORTED;
    }
    return result;
}

Places ends_of_streams(const Context* context) {
    Places places;
    for (auto& [handle, stream] : streams) {
        if (stream.context == context) places.push_back(stream.end());
    }
    return places;
}

}  // namespace

EXPORT size_t standin_host_waits() {
    std::lock_guard guard(lock);
    return host_waits;
}

EXPORT Result cuStreamCreate(Handle* handle, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags < 2, INVALID_VALUE, "flags");
    return *handle = new_stream(context, flags == 0), SUCCESS;
}

EXPORT Result cuStreamGetCtx(Handle handle, Context** found) {
    ENTER_CONTEXT();
    REQUIRE(streams.count(named(context, handle)), INVALID_HANDLE, "no such stream");
    return *found = streams[named(context, handle)].context, SUCCESS;
}

EXPORT Result cuStreamSynchronize(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, handle));
    if (Result error = spoil_capture(stream)) return error;
    follow_implicitly(stream);
    return host_waits++, reach({stream.end()});
}

EXPORT Result cuStreamWaitEvent(Handle stream_handle, Handle event_handle, unsigned flags) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, named(context, stream_handle));
    REQUIRE(flags == 0 && events.count(event_handle), INVALID_HANDLE, "no such event");
    if (Result error = spoil_capture(stream)) return error;
    return enqueue(stream, [places = events[event_handle].places] { return reach(places); });
}

EXPORT Result cuStreamBeginCapture_v2(Handle handle, int) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, handle);
    return stream.capture = Capture::ACTIVE, SUCCESS;
}

EXPORT Result cuStreamIsCapturing(Handle handle, Capture* status) {
    ENTER_CONTEXT();
    REQUIRE(streams.count(named(context, handle)), INVALID_HANDLE, "no such stream");
    return *status = streams[named(context, handle)].capture, SUCCESS;
}

EXPORT Result cuStreamEndCapture(Handle handle, Handle* graph) {
    ENTER_CONTEXT();
    LOOK_UP(stream, streams, handle);
    *graph = 0;
    return std::exchange(stream.capture, Capture::NONE) == Capture::ACTIVE ? SUCCESS : STREAM_CAPTURE_INVALIDATED;
}

EXPORT Result cuCtxSynchronize() {
    ENTER_CONTEXT();
    if (Result error = spoil_captures(context)) return error;
    host_waits++;
    reach(ends_of_streams(context));
    return context->broken;
}

EXPORT Result cuCtxRecordEvent(Context* context, Handle event_handle) {
    ENTER();
    if (VERSION < 12050) return NOT_SUPPORTED;
    LOOK_UP(event, events, event_handle);
    if (Result error = spoil_captures(context)) return error;
    return event = {context, ends_of_streams(context), event.is_timed, nullptr}, SUCCESS;
}

// It holds back only the work that comes later, so waiting for an idle stream does not reach the event.
EXPORT Result cuCtxWaitEvent(Context* context, Handle event_handle) {
    ENTER();
    if (VERSION < 12050) return NOT_SUPPORTED;
    REQUIRE(events.count(event_handle), INVALID_HANDLE, "no such event");
    if (Result error = spoil_captures(context)) return error;
    for (auto [stream, position] : events[event_handle].places) {
        context->awaited[stream] = std::max(context->awaited[stream], position);
    }
    return SUCCESS;
}

EXPORT Result cuEventCreate(Handle* handle, unsigned flags) {
    ENTER_CONTEXT();
    REQUIRE(flags < 8, INVALID_VALUE, "flags");
    return create(events, handle, {context, {}, !(flags & 2), nullptr});
}

EXPORT Result cuEventRecord(Handle event_handle, Handle stream_handle) {
    ENTER_CONTEXT();
    LOOK_UP(event, events, event_handle);
    LOOK_UP(stream, streams, named(context, stream_handle));
    if (Result error = spoil_capture(stream)) return error;
    auto reached = std::make_shared<Clock::time_point>();
    enqueue(stream, [reached] { return *reached = Clock::now(), SUCCESS; });
    return event = {context, {stream.end()}, event.is_timed, reached}, SUCCESS;
}

// An event that has been reached, or was never recorded, holds nothing up.
EXPORT Result cuEventSynchronize(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(event, events, handle);
    host_waits += !std::all_of(event.places.begin(), event.places.end(), is_reached);
    return reach(event.places);
}

EXPORT Result cuEventElapsedTime(float* milliseconds, Handle start_handle, Handle end_handle) {
    ENTER_CONTEXT();
    LOOK_UP(start, events, start_handle);
    LOOK_UP(end, events, end_handle);
    for (const Event* event : {&start, &end}) {
        REQUIRE(event->is_timed && event->reached, INVALID_HANDLE, "an event is not timed, or was never recorded");
        REQUIRE(*event->reached != Clock::time_point(), NOT_READY, "an event has not been reached");
    }
    return *milliseconds = std::chrono::duration<float, std::milli>(*end.reached - *start.reached).count(), SUCCESS;
}

EXPORT Result cuEventDestroy_v2(Handle handle) {
    ENTER_CONTEXT();
    LOOK_UP(event, events, handle);
    return events.erase(handle), SUCCESS;
}
