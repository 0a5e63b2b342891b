#include "checkpoint/startpoints.h"

#include "base/memory.h"

bool weir_startpoints_take(weir_ledger *ledger, size_t count, weir_error *err)
{
    weir_draft *drafts = weir_alloc(count, sizeof *drafts);
    size_t waiting = 0;
    const weir_orders *orders = &weir_ledger_lock(ledger)->orders;
    for (size_t i = 0; i < count; i++)
        if (orders->startpoints[i].fate == WEIR_WAITING)
            drafts[waiting++] = weir_draft_verdict(orders->startpoints[i].number, true);
    weir_ledger_unlock(ledger);
    bool ok = waiting == 0 || (weir_ledger_append(ledger, drafts, waiting, err) &&
                               weir_ledger_catch_up(ledger, err));
    free(drafts);
    return ok;
}

bool weir_startpoints_apply(weir_ledger *ledger, size_t count, weir_source_mark *mark, int64_t low)
{
    bool found = false;
    const weir_startpoint *startpoints = weir_ledger_lock(ledger)->orders.startpoints;
    for (size_t i = count; !found && i-- > 0 && startpoints[i].number > mark->startpoint;) {
        int64_t offset = 0;
        found = startpoints[i].fate == WEIR_TAKEN &&
                weir_offsets_get(json_object_get(startpoints[i].record, "offsets"), mark->topic,
                                 mark->partition, &offset);
        if (!found)
            continue;
        mark->startpoint = startpoints[i].number;
        mark->next_offset = offset == WEIR_OLDEST ? low : offset;
        mark->last_offset = -1;
        mark->last_fingerprint = 0;
    }
    weir_ledger_unlock(ledger);
    return found;
}
