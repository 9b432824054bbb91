/* A flame graph as a picture. It has no script, so trackers and slide programs take it. */
#include "format/support/text.h"
#include "report/writer/export/export.h"
#include "report/writer/flame.h"
#include "report/writer/table/header.h"
#include "report/writer/text_stream.h"

/* In pixels. A character of the common monospaced fonts is 0.6 times as wide as their size. */
enum { WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 17, FONT_SIZE = 12, BASELINE = 12, PADDING = 3 };
#define GRAPH_WIDTH (WIDTH - 2.0 * MARGIN)
#define CHARACTER_WIDTH (0.605 * FONT_SIZE)
#define LEAST_BOX_WIDTH 0.25

enum { LEAST_LABEL_CHARACTERS = 4, SHADES = 16 };

static const struct {
    const char *meaning[2]; /* in a profile, and in a diff */
    unsigned red, green, blue;
} hues[HUE_END] = {
    [HUE_NATIVE] = {{"native", NULL}, 252, 190, 110},
    [HUE_KERNEL] = {{"kernel", NULL}, 150, 200, 245},
    [HUE_JIT] = {{"generated", NULL}, 160, 222, 172},
    [HUE_NEUTRAL] = {{"other", "noise"}, 218, 218, 218},
    [HUE_GREW] = {{NULL, "grew"}, 248, 150, 140},
    [HUE_SHRANK] = {{NULL, "shrank"}, 140, 188, 248},
};

struct picture {
    struct node_tree *tree;
    FILE *out;
    struct buffer text;
    size_t graph_top, levels;
    bool has_hue[HUE_END];
};

/* `text` is printable. XML forbids two more characters. */
static void print_escaped(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (starts_with(text, "\xef\xbf\xbe") || starts_with(text, "\xef\xbf\xbf")) {
            text += 2;
            fputs(*text == '\xbe' ? "\\ufffe" : "\\uffff", out);
        } else if (strchr("<>&", *text)) {
            fputs(*text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;", out);
        } else {
            fputc(*text, out);
        }
    }
}

static void print_text_at(double x, size_t top, const char *text, FILE *out)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x, top + BASELINE);
    print_escaped(text, out);
    fputs("</text>", out);
}

static void print_rectangle(double x, size_t top, double width, enum flame_hue hue, unsigned shade,
                            FILE *out)
{
    fprintf(out, "<rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"#%02x%02x%02x\"/>",
            x, top, width, ROW_HEIGHT - 1, hues[hue].red - shade / 2, hues[hue].green - 2 * shade,
            hues[hue].blue - shade);
}

static void print_box(struct picture *picture, const struct flame_box *box)
{
    const struct node_tree *tree = picture->tree;
    const char *name = node_tree_symbol(tree, box->node);
    size_t depth = tree->nodes.items[box->node].depth;
    size_t level = tree->layout.report->options->invert ? depth : picture->levels - 1 - depth;
    size_t top = picture->graph_top + level * ROW_HEIGHT;
    double x = MARGIN + box->left * GRAPH_WIDTH, width = (box->right - box->left) * GRAPH_WIDTH;
    double room = (width - 2 * PADDING) / CHARACTER_WIDTH;
    enum flame_hue hue = flame_hue_of(tree, box->node);
    unsigned shade = 0; /* so that neighbours stand apart */
    struct buffer *text = &picture->text;

    for (const char *at = name; *at && hue != HUE_NEUTRAL; at++)
        shade = (shade * 7 + (unsigned char)*at) % SHADES;
    picture->has_hue[hue] = true;
    text->size = 0;
    text_put_printable(text, name);
    buffer_put_string(text, " (");
    flame_put_figures(text, tree, box->node);
    buffer_put_string(text, box->node ? ") in " : ")");
    text_put_printable(text, node_tree_image(tree, box->node));
    fputs("<g><title>", picture->out);
    print_escaped(buffer_string(text), picture->out);
    fputs("</title>", picture->out);
    print_rectangle(x, top, width > 2 ? width - 0.6 : width, hue, shade, picture->out);
    if (room >= LEAST_LABEL_CHARACTERS) {
        flame_set_label(text, tree, box->node, (size_t)room, &(struct terminal){.unicode = true});
        print_text_at(x + PADDING, top, buffer_string(text), picture->out);
    }
    fputs("</g>\n", picture->out);
}

static void print_legend(const struct picture *picture, size_t top)
{
    double x = MARGIN;

    for (enum flame_hue hue = 0; hue < HUE_END; hue++) {
        const char *meaning = hues[hue].meaning[picture->tree->layout.report->diff != NULL];

        if (!picture->has_hue[hue])
            continue;
        print_rectangle(x, top, ROW_HEIGHT, hue, 0, picture->out);
        print_text_at(x + ROW_HEIGHT + PADDING, top, meaning, picture->out);
        x += 2 * ROW_HEIGHT + (double)strlen(meaning) * CHARACTER_WIDTH;
    }
    fputs("\n", picture->out);
}

/* The header of a text report, so that the picture says what it is of, and how far to trust it. */
static void make_caption(const struct report *report, string_array *lines)
{
    struct buffer text = {0};
    FILE *stream = text_stream_open(&text);

    header_print(report, &svg_writer.view, &(struct table){0}, stream);
    fclose(stream);
    for (char *rest = buffer_string(&text), *line; (line = strsep(&rest, "\n"));)
        if (*line)
            array_push(lines, string_copy(line));
    buffer_free(&text);
}

static bool write_svg(const struct report *given, FILE *out, struct error *err UNUSED)
{
    struct view_options options = *given->options;
    struct report report = *given;
    struct table table = {0};
    string_array caption = {0};
    flame_box_array boxes = {0};

    options.inlines = true;
    options.terminal = (struct terminal){(size_t)(GRAPH_WIDTH / CHARACTER_WIDTH), .unicode = true};
    report.options = &options;

    struct picture picture = {node_tree_new(&report, &table, NODES_BY_NAME), out};

    make_caption(&report, &caption);
    flame_lay_out(picture.tree, 0, LEAST_BOX_WIDTH / GRAPH_WIDTH, &boxes);
    picture.graph_top = 2 * (size_t)MARGIN + caption.count * ROW_HEIGHT;
    picture.levels = picture.tree->nodes.items[array_last(&boxes)->node].depth + 1;

    size_t legend_top = picture.graph_top + picture.levels * ROW_HEIGHT + MARGIN;
    size_t height = legend_top + ROW_HEIGHT + MARGIN;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" "
            "viewBox=\"0 0 %d %zu\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" "
            "font-size=\"%d\" xml:space=\"preserve\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height, WIDTH, height, FONT_SIZE);
    for (size_t i = 0; i < caption.count; i++) {
        print_text_at(MARGIN, MARGIN + i * ROW_HEIGHT, caption.items[i], out);
        fputs("\n", out);
    }
    array_each (box, &boxes)
        print_box(&picture, box);
    print_legend(&picture, legend_top);
    fputs("</svg>\n", out);

    string_array_free(&caption);
    array_free(&boxes);
    buffer_free(&picture.text);
    node_tree_free(picture.tree);
    table_free(&table);
    return true;
}

const struct writer svg_writer = {
    .view = {"svg", BY_STACK, .takes_diff = true, .shows_callers = true},
    .write = write_svg,
};
