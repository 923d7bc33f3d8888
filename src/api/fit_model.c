#include "api/fit.h"
#include "api/handles.h"
#include "model/hub.h"
#include "model/source.h"

#include <stdlib.h>

static void add_argument(devpick_model *model, const char *flag, const char *value)
{
    json_t *arguments = dp_array_in(model->description, "args");
    dp_append_format(arguments, "%s", flag);
    if (value)
        dp_append_format(arguments, "%s", value);
}

/* llama.cpp sends HF_TOKEN to whichever host it downloads from, unless it is given another. */
static void withhold_token(devpick_model *model)
{
    const json_t *arguments = dp_get(model->description, "args");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const char *word = json_string_value(json_array_get(arguments, i));
        if (word && dp_is_url(word) && !dp_hub_serves(word)) {
            add_argument(model, "-hft", "");
            return;
        }
    }
}

/* Tells llama.cpp where a file is, unless it came through standard input. */
static void add_place(devpick_model *model, const char *path_flag, const char *url_flag,
                      const char *place)
{
    if (!dp_equal(place, "-"))
        add_argument(model, dp_is_url(place) ? url_flag : path_flag, place);
}

static void describe(devpick_model *model, const char *source, const struct dp_location *location,
                     const json_t *metadata)
{
    json_t *description = model->description = json_object();
    dp_put_text(description, "source", source);
    dp_put_text(description, "name", json_string_value(json_object_get(metadata, "general.name")));
    dp_put_text(description, "architecture",
                json_string_value(json_object_get(metadata, "general.architecture")));
    dp_put_integer(description, "parameters", (int64_t)model->data.parameters);
    dp_put_integer(description, "bytes", (int64_t)model->data.bytes);
    if (model->data.trained_ctx)
        dp_put_integer(description, "trained_ctx", (int64_t)model->data.trained_ctx);
    if (*location->repository.text) {
        add_argument(model, "-hf", location->repository.text);
        add_argument(model, "-hff", location->hub_file.text);
    } else {
        add_place(model, "-m", "-mu", location->place.text);
    }
}

static devpick_status read_weights(const struct dp_gguf *gguf, struct dp_fit_model *model)
{
    devpick_status status = dp_fit_model_begin(model, gguf->metadata);
    if (status)
        return status;
    for (size_t i = 0; i < gguf->tensor_count; i++) {
        const struct dp_tensor *tensor = &gguf->tensors[i];
        dp_fit_model_add(model, tensor->name, tensor->shape, tensor->bytes);
    }
    return dp_fit_model_finish(model, gguf->metadata);
}

static devpick_status add_projector(const char *source, devpick_model *model)
{
    struct dp_location location;
    struct dp_gguf gguf = {0};
    devpick_status status = dp_source_read(source, &location, &gguf);
    if (!status) {
        status = dp_fit_projector_read(&model->data.projector, gguf.metadata, gguf.tensor_bytes);
        dp_source_blame(source, status);
        dp_put_integer(model->description, "projector_bytes", (int64_t)gguf.tensor_bytes);
        add_place(model, "--mmproj", "--mmproj-url", location.place.text);
    }
    dp_gguf_free(&gguf);
    return status;
}

static devpick_status read_model(const char *source, const char *projector, devpick_model *model)
{
    struct dp_location location;
    struct dp_gguf gguf = {0};
    devpick_status status = dp_source_read(source, &location, &gguf);
    if (!status)
        status = dp_source_blame(source, read_weights(&gguf, &model->data));
    if (!status)
        describe(model, source, &location, gguf.metadata);
    dp_gguf_free(&gguf);
    if (status)
        return status;
    if (projector || *location.projector.text)
        status = add_projector(projector ? projector : location.projector.text, model);
    else if (*location.repository.text) /* or llama.cpp would fetch and load the repository's own */
        add_argument(model, "--no-mmproj", NULL);
    withhold_token(model);
    return status;
}

devpick_status devpick_model_open(const char *source, const char *projector, devpick_model **model)
{
    *model = calloc(1, sizeof **model);
    if (!*model)
        return dp_fail_memory();
    devpick_status status = dp_settle(read_model(source, projector, *model));
    if (status) {
        devpick_model_free(*model);
        *model = NULL;
    }
    return status;
}

void devpick_model_free(devpick_model *model)
{
    if (!model)
        return;
    dp_fit_model_free(&model->data);
    json_decref(model->description);
    free(model);
}

devpick_status devpick_model_list(const char *source, char **sources)
{
    struct dp_text lines = {0};
    return dp_hand_over(dp_source_list(source, &lines), &lines, sources);
}
