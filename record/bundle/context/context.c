#include "record/bundle/context/context.h"

uint64_t bundle_working_time_ns(const struct bundle_context *context)
{
    return now_ns() - outbox_stalled_ns(context->outbox);
}

bool bundle_has_time(const struct bundle_context *context, struct error *err)
{
    return !context->stop_deadline_ns ||
           bundle_working_time_ns(context) < context->stop_deadline_ns ||
           fail(err, "the recording was stopped before it could be read");
}

bool bundle_call(const struct bundle_context *context, uint32_t group,
                 struct bundler_request request, struct bundler_reply *reply, struct error *err)
{
    request.level = context->settings.level;
    request.stamp = outbox_new_stamp(context->outbox);
    request.stamp.binary = request.action == BUNDLER_COPY ? request.file.id : 0;
    return bundler_link_call(context->bundler, &request, reply, err) &&
           (!reply->chunk.size ||
            outbox_put_chunk(context->outbox, group, buffer_bytes(&reply->chunk), err));
}
