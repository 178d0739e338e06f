/* Checks a user's buffer, and cuts it into blocks. */
#include "runtime/sparse/blocks.h"

#include "runtime/sparse/types.h"

static bool check_block(const rh_side *s, int count, rh_error *error) {
    const rh_blocks *blocks = &s->blocks;
    if (count < 0) return RH_REFUSE(error, "a %s count is %d", s->name, count);
    if (!count) return true;
    if (!blocks->type || blocks->type == MPI_DATATYPE_NULL)
        return RH_REFUSE(error, "the %s buffer has no type", s->name);
    if (blocks->buffer == MPI_IN_PLACE)
        return RH_REFUSE(error, "the %s buffer cannot be MPI_IN_PLACE", s->name);
    rh_reach reach = rh_type_reach(count, blocks->type);
    return blocks->buffer || reach.low != 0 || reach.high == 0 ||
           RH_REFUSE(error, "the %s buffer is NULL", s->name);
}

/* The user may free a derived type once planning is over. */
static MPI_Datatype keep_type(rh_sparse *sparse, MPI_Datatype type) {
    if (!type || type == MPI_DATATYPE_NULL) return MPI_BYTE;
    if (!rh_type_is_derived(type)) return type;
    MPI_Datatype *own = &sparse->duplicates[sparse->duplicate_count++];
    MPI_Type_dup(type, own);
    MPI_Type_commit(own);
    return *own;
}

bool rh_blocks_list(rh_sparse *sparse, const rh_side *s, rh_buffer_list *list, rh_error *error) {
    const rh_blocks *blocks = &s->blocks;
    if (s->has_one_block && (blocks->counts || blocks->displacements))
        return RH_REFUSE(error, "the %s buffer is one block, so it takes no arrays", s->name);
    list->items = RH_NEW(&sparse->arena, rh_buffer, s->peer_count);
    if (!list->items) return rh_out_of_memory(error);
    MPI_Datatype type = keep_type(sparse, blocks->type);
    MPI_Aint extent = 0;
    MPI_Type_get_extent(type, &(MPI_Aint){0}, &extent);
    for (ptrdiff_t i = 0, next = 0; i < s->peer_count; i++) {
        int count = blocks->counts ? blocks->counts[i] : blocks->count;
        ptrdiff_t displacement = blocks->displacements ? blocks->displacements[i] : next;
        if (!s->has_one_block) next += count;
        if (s->peers[i] != MPI_PROC_NULL && !check_block(s, count, error)) return false;
        list->items[list->count++] = (rh_buffer){
            rh_address_plus(blocks->buffer, displacement * extent), count, type, s->peers[i]};
    }
    return true;
}

void rh_blocks_drop_null_peers(rh_buffer_list *list) {
    int count = list->count;
    list->count = 0;
    for (int i = 0; i < count; i++)
        if (list->items[i].peer != MPI_PROC_NULL) list->items[list->count++] = list->items[i];
}

void rh_blocks_swap_twins(rh_buffer_list list) {
    for (int i = 0; i + 1 < list.count; i++) {
        if (list.items[i].peer != list.items[i + 1].peer) continue;
        rh_buffer lower = list.items[i];
        list.items[i] = list.items[i + 1];
        list.items[++i] = lower;
    }
}
