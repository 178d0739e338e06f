/* The table of changes. */
#include "advise/changes/change.h"

static const rh_change *const CHANGES[] = {&rh_raise_priority,
                                           &rh_use_aware_mpi,
                                           &rh_add_polls,
                                           &rh_receive_earlier,
                                           &rh_receive_earlier_and_poll,
                                           &rh_drop_barrier,
                                           &rh_drop_synchronisation,
                                           &rh_merge_messages,
                                           &rh_merge_reductions,
                                           &rh_post_together,
                                           &rh_use_nccl,
                                           &rh_use_cuda_graph,
                                           &rh_balance,
                                           &rh_balance_all,
                                           &rh_overlap_exchange,
                                           &rh_overlap_exchange_before,
                                           &rh_overlap_collective,
                                           &rh_overlap_collective_before,
                                           &rh_overlap_kernel};

const rh_change *rh_change_at(int index) {
    return index < RH_COUNT(CHANGES) ? CHANGES[index] : NULL;
}

bool rh_are_same_lines(const rh_change_place *a, const rh_change_place *b) {
    return a->label_count == b->label_count && a->detail == b->detail &&
           memcmp(a->labels, b->labels, (size_t)a->label_count * sizeof *a->labels) == 0;
}

int rh_change_apply_all(const rh_change *change, const rh_change_context *context,
                        const rh_change_place *like) {
    int count = 0;
    for (int first = 0; first < context->sketch->order.count && !context->sketch->arena.failed;) {
        rh_change_place place = {first, first + 1, .work_label = RH_NONE};
        bool is_found = change->find(context, &place);
        bool is_like = is_found && rh_are_same_lines(&place, like);
        count += is_like;
        first = is_like ? change->apply(context, &place) : is_found ? place.end : first + 1;
    }
    return count;
}
