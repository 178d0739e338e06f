/* Writes a machine's nodes and the network between them as a SimGrid platform.
 *
 * SimGrid's own dragonfly cannot have more groups than a chassis has routers, so this one is spelt
 * out: a switch is a cluster, and a group is a zone. */
#include "model/platform.h"

#include <string.h>
#include <strings.h>

enum { MOST_SWITCH_LINKS = 200000 };

/* Under these settings, a lone message takes latency + size / bandwidth. */
static const char HEAD[] = "<?xml version='1.0'?>\n"
                           "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\n"
                           "<platform version=\"4.1\">\n"
                           "<config>\n"
                           "  <prop id=\"network/model\" value=\"CM02\"/>\n"
                           "  <prop id=\"network/crosstraffic\" value=\"0\"/>\n"
                           "  <prop id=\"network/TCP-gamma\" value=\"1e18\"/>\n"
                           "</config>\n";

typedef struct {
    const rh_dragonfly *shape;
    const rh_platform_nodes *nodes;
    int switch_count, group_count;
    rh_text *text;
} dragonfly;

static int least(int a, int b) { return a < b ? a : b; }

static void write_switch(const rh_platform_nodes *nodes, int index, int size, rh_text *text) {
    rh_text_format(text,
                   "  <cluster id=\"switch-%d\" router_id=\"router-%d\" prefix=\"node-\" "
                   "suffix=\"\" radical=\"%d-%d\" speed=\"1Gf\" core=\"%d\" bw=\"%.12gBps\" "
                   "lat=\"%.12gus\" sharing_policy=\"SPLITDUPLEX\"/>\n",
                   index, index, index * size, least((index + 1) * size, nodes->count) - 1,
                   nodes->cores, nodes->bandwidth_bytes_per_s, nodes->latency_us / 2);
}

/* The switch of a group that has its links to another group. */
static int gateway(const dragonfly *d, int group, int other) {
    int first = group * d->shape->switches_per_group;
    int count = least(d->shape->switches_per_group, d->switch_count - first);
    return first + (other - (other > group)) % count;
}

/* Joins switches, or groups, each to each. */
static void write_mesh(const dragonfly *d, bool of_groups, int first, int end) {
    const char *kind = of_groups ? "group" : "switch";
    int width = of_groups ? d->shape->links_between_groups : d->shape->links_between_switches;
    for (int a = first; a < end; a++)
        for (int b = a + 1; b < end; b++)
            rh_text_format(d->text,
                           "  <link id=\"%s-%d-%d\" bandwidth=\"%.12gBps\" latency=\"%.12gus\" "
                           "sharing_policy=\"SPLITDUPLEX\"/>\n",
                           kind, a, b, width * d->nodes->bandwidth_bytes_per_s, d->shape->hop_us);
    for (int a = first; a < end; a++)
        for (int b = a + 1; b < end; b++)
            rh_text_format(d->text,
                           "  <zoneRoute src=\"%s-%d\" dst=\"%s-%d\" gw_src=\"router-%d\" "
                           "gw_dst=\"router-%d\"><link_ctn id=\"%s-%d-%d\" direction=\"UP\"/>"
                           "</zoneRoute>\n",
                           kind, a, kind, b, of_groups ? gateway(d, a, b) : a,
                           of_groups ? gateway(d, b, a) : b, kind, a, b);
}

static bool write_dragonfly(const rh_dragonfly *shape, const rh_platform_nodes *nodes,
                            rh_text *text, rh_error *error) {
    dragonfly d = {shape, nodes, (nodes->count - 1) / shape->nodes_per_switch + 1, 0, text};
    d.group_count = (d.switch_count - 1) / shape->switches_per_group + 1;
    double link_count =
        (double)d.group_count * d.group_count / 2 +
        (double)d.switch_count * least(shape->switches_per_group, d.switch_count) / 2;
    if (link_count > MOST_SWITCH_LINKS)
        return RH_REFUSE(error,
                         "this dragonfly of %d nodes would have more links than the limit of %d",
                         nodes->count, MOST_SWITCH_LINKS);
    for (int group = 0; group < d.group_count; group++) {
        int first = group * shape->switches_per_group;
        int end = least(first + shape->switches_per_group, d.switch_count);
        rh_text_format(text, "<zone id=\"group-%d\" routing=\"Full\">\n", group);
        for (int i = first; i < end; i++) write_switch(nodes, i, shape->nodes_per_switch, text);
        write_mesh(&d, false, first, end);
        rh_text_format(text, "</zone>\n");
    }
    write_mesh(&d, true, 0, d.group_count);
    return true;
}

const char *rh_platform_name(const rh_topology *topology) {
    return topology->kind == RH_PLATFORM_FILE ? topology->file.text : "the machine's topology";
}

bool rh_platform_write(const rh_topology *topology, const rh_platform_nodes *nodes, rh_text *text,
                       rh_error *error) {
    if (topology->kind == RH_PLATFORM_FILE) return rh_file_read(topology->file.text, text, error);
    rh_text_format(text, "%s<zone id=\"machine\" routing=\"Full\">\n", HEAD);
    if (topology->kind == RH_ONE_SWITCH)
        write_switch(nodes, 0, nodes->count, text);
    else if (!write_dragonfly(&topology->dragonfly, nodes, text, error))
        return rh_error_locate(error, "%s", rh_platform_name(topology));
    rh_text_format(text, "</zone>\n</platform>\n");
    return rh_text_ok(text, error);
}

bool rh_names_platform(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".xml") == 0;
}
