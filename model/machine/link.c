/* Divides the time of a message among the hosts, the wire and the latencies, after any edit. */
#include "model/machine/link.h"

#include <math.h>

const char *const rh_progress_names[] = {"in_calls", "async"};
const char *const rh_rendezvous_names[] = {"pushed", "fetched", "copied", "offered"};

static bool has_curves(const rh_link *link, rh_memory memory) {
    return link->one_way[memory].piece_count || link->gap[memory].piece_count;
}

rh_link_edit rh_link_edit_of(const rh_link *link, rh_memory memory) {
    rh_link_edit edit = {.byte_time_factor = 1};
    rh_transfer_cost then = link->curves_at[memory], now = rh_link_figures(link, memory);
    if (!then.given || !has_curves(link, memory)) return edit;
    if (memory == RH_DEVICE) edit = rh_link_edit_of(link, RH_HOST);
    if (now.latency_us != then.latency_us) edit.added_latency_us = now.latency_us - then.latency_us;
    if (now.bandwidth_bytes_per_s == 0 || now.bandwidth_bytes_per_s == then.bandwidth_bytes_per_s)
        return edit;
    bool had_bandwidth = then.bandwidth_bytes_per_s > 0;
    edit.byte_time_factor =
        had_bandwidth ? then.bandwidth_bytes_per_s / now.bandwidth_bytes_per_s : 1;
    edit.added_us_per_byte = had_bandwidth ? 0 : rh_transfer_us(now, 1);
    return edit;
}

static bool is_edited(rh_link_edit edit) {
    return edit.added_latency_us != 0 || edit.byte_time_factor != 1 || edit.added_us_per_byte != 0;
}

/* The curve's time after the edit, for a message that pays the latency `crossings` times. The bytes
 * take what they do in the largest messages, and the rest of the time is fixed. So a curve that is
 * latency + size / bandwidth changes just as those figures would. */
static double edited_us(const rh_curve *curve, rh_link_edit edit, double bytes, int crossings) {
    double measured_us = rh_curve_us(curve, bytes);
    if (!is_edited(edit)) return measured_us;
    double bytes_us = fmin(measured_us, bytes * rh_curve_last_us_per_byte(curve));
    return fmax(0, measured_us - bytes_us + crossings * edit.added_latency_us) +
           bytes_us * edit.byte_time_factor + bytes * edit.added_us_per_byte;
}

void rh_link_pin_curves(rh_link *link) {
    for (rh_memory memory = RH_HOST; memory <= RH_DEVICE; memory++)
        if (has_curves(link, memory) && !link->curves_at[memory].given)
            link->curves_at[memory] = rh_link_figures(link, memory);
}

rh_link rh_link_blank(void) {
    return (rh_link){.eager_limit_bytes = INFINITY,
                     .posts_progress = true,
                     .buffered_bytes = -1,
                     .both_ways = 1,
                     .ranks_to_fill = 1};
}

static double sent_at_once_us(const rh_link *link, double wire_us) {
    return fmin(wire_us, rh_link_burst_us(link));
}

static double handshake_us(const rh_message_cost *cost) {
    return cost->eager || cost->offered ? 0 : 2 * cost->signal_us;
}

static double total_us(const rh_link *link, const rh_message_cost *cost) {
    return handshake_us(cost) + cost->wire_us - sent_at_once_us(link, cost->wire_us) +
           cost->latency_us;
}

static rh_message_cost cost_on_wire(const rh_link *link, rh_memory memory, double bytes) {
    if (!link->device.given) memory = RH_HOST;
    rh_transfer_cost line = rh_link_figures(link, memory);
    const rh_curve *one_way = &link->one_way[memory], *gap = &link->gap[memory];
    rh_link_edit edit = rh_link_edit_of(link, memory);
    if (memory == RH_DEVICE && is_edited(edit))
        line.latency_us = fmax(0, link->curves_at[memory].latency_us + edit.added_latency_us);
    rh_message_cost cost = {.eager = bytes <= link->eager_limit_bytes,
                            .signal_us = line.latency_us,
                            .wire_us = gap->piece_count ? edited_us(gap, edit, bytes, 0)
                                                        : rh_transfer_us(line, bytes),
                            .latency_us = line.latency_us};
    cost.offered = !cost.eager && link->rendezvous == RH_OFFERED;
    if (!one_way->piece_count) return cost;
    /* With a handshake, a request and an answer cross the link before the data do. */
    double measured_us = edited_us(one_way, edit, bytes, cost.eager || cost.offered ? 1 : 3);
    cost.signal_us = fmin(cost.signal_us, measured_us / 3);
    double data_us = measured_us - handshake_us(&cost);
    cost.wire_us = fmin(cost.wire_us, data_us + rh_link_burst_us(link));
    /* What the wire does not explain of a measured time is latency, which keeps no link busy. */
    cost.latency_us = fmax(0, data_us - cost.wire_us + sent_at_once_us(link, cost.wire_us));
    return cost;
}

double rh_link_one_way_us(const rh_link *link, rh_memory memory, double bytes) {
    rh_message_cost cost = cost_on_wire(link, memory, bytes);
    return total_us(link, &cost);
}

double rh_link_ranks_to_fill(const rh_link *link, rh_memory memory, double bytes) {
    if (!link->device.given) memory = RH_HOST;
    double node_us = rh_curve_us(&link->node_gap[memory], bytes);
    if (node_us == 0) return link->ranks_to_fill;
    const rh_curve *gap = &link->gap[memory];
    double rank_us = gap->piece_count ? rh_curve_us(gap, bytes)
                                      : rh_transfer_us(rh_link_figures(link, memory), bytes);
    return fmax(1, rank_us / node_us);
}

/* In an exchange a copied message is also released by its receiver. What is left of the measured
 * time is put down to the copy, or to the wire. */
static double both_ways_of(const rh_link *link, const rh_message_cost *cost, double bytes) {
    double own_us = cost->copied ? cost->receive_us : cost->wire_us;
    if (!link->exchange.piece_count || own_us == 0) return link->both_ways;
    double alone_us = rh_curve_us(&link->one_way[RH_HOST], bytes);
    if (!cost->buffered) alone_us += cost->signal_us;
    return 1 + fmax(0, rh_curve_us(&link->exchange, bytes) - alone_us) / own_us;
}

rh_message_cost rh_link_cost(const rh_link *link, rh_memory memory, double bytes) {
    rh_message_cost cost = cost_on_wire(link, memory, bytes);
    double whole_us = total_us(link, &cost);
    /* A measured time has the overheads in it. */
    double data_us =
        !link->one_way[RH_HOST].piece_count ? INFINITY : whole_us - handshake_us(&cost);
    bool from_host = memory == RH_HOST || !link->device.given;
    /* No processor copies device memory, so its bytes cost the hosts nothing. */
    double handled_bytes = from_host ? bytes : 0;
    double send_us = rh_curve_us(&link->send_overhead, handled_bytes);
    double receive_us = rh_curve_us(&link->receive_overhead, handled_bytes);
    cost.buffered = link->buffered_bytes < 0 ? cost.eager : bytes <= link->buffered_bytes;
    if (!cost.eager && !cost.buffered && link->rendezvous == RH_PUSHED &&
        link->buffered_bytes > link->eager_limit_bytes)
        cost.held_part = 1 - link->buffered_bytes / bytes;
    cost.send_us = fmin(data_us, send_us);
    cost.receive_us = fmin(data_us, receive_us);
    if (from_host && !cost.eager && link->rendezvous == RH_COPIED) {
        double signal_us = fmin(link->host.latency_us, whole_us / 2);
        cost = (rh_message_cost){
            .copied = true, .signal_us = signal_us, .receive_us = whole_us - signal_us};
    } else if (memory == RH_DEVICE) {
        cost.send_us += link->device_send_us;
        cost.receive_us += link->device_receive_us;
    }
    cost.both_ways = from_host ? both_ways_of(link, &cost, bytes) : link->both_ways;
    cost.ranks_to_fill = rh_link_ranks_to_fill(link, memory, bytes);
    return cost;
}

rh_message_cost rh_link_nccl_cost(const rh_link *link, double bytes) {
    rh_message_cost cost = cost_on_wire(link, RH_DEVICE, bytes);
    return (rh_message_cost){
        .eager = true, .buffered = true, .wire_us = cost.wire_us, .latency_us = cost.latency_us};
}

bool rh_link_has_bandwidth(const rh_link *link, rh_memory memory) {
    if (!link->device.given) memory = RH_HOST;
    return rh_link_figures(link, memory).bandwidth_bytes_per_s > 0 ||
           rh_curve_last_us_per_byte(&link->one_way[memory]) > 0 ||
           rh_curve_last_us_per_byte(&link->gap[memory]) > 0;
}

void rh_link_set_ping_pong(rh_link *link, rh_memory memory, const rh_curve *one_way) {
    double us_per_byte = rh_curve_last_us_per_byte(one_way);
    link->one_way[memory] = *one_way;
    *(memory == RH_DEVICE ? &link->device : &link->host) = link->curves_at[memory] =
        (rh_transfer_cost){true, rh_curve_us(one_way, 0), us_per_byte > 0 ? 1e6 / us_per_byte : 0};
}
