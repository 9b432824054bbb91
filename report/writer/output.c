#include "report/writer/output.h"

#include <errno.h>

/* stdio keeps only that a write failed. Passing through here keeps why. */
static ssize_t write_through(void *cookie, const char *data, size_t size)
{
    struct output *output = cookie;

    if (!output->failed)
        output->failed = !output_file_write(
            &output->file, (struct bytes){(const uint8_t *)data, size}, &output->write_error);
    return output->failed ? 0 : (ssize_t)size;
}

bool output_open(struct output *output, const char *path, struct error *err)
{
    if (!output_file_open(&output->file, path, err))
        return false;
    output->stream =
        allocated(fopencookie(output, "w", (cookie_io_functions_t){.write = write_through}));
    return true;
}

bool output_commit(struct output *output, struct error *err)
{
    fflush(output->stream);
    if (!output->failed)
        return output_file_commit(&output->file, false, err);
    *err = output->write_error;
    return err->code == EPIPE;
}

void output_close(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    output_file_close(&output->file);
}
