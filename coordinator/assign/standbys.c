/* Standbys keep their seats while they may. A free seat goes to whoever has the most of the task's
 * state, and else to whoever has the fewest seats. */
#include "coordinator/assign/survey.h"

typedef struct {
    const weir_survey *survey;
    weir_model *model;
    /* For each member: a number for its location, and how many standby seats it has. */
    uint32_t *locations;
    uint32_t *loads;
} seating;

static void number_locations(const seating *s)
{
    const weir_member *members = s->survey->input->members;
    for (uint32_t m = 0; m < s->model->member_count; m++) {
        uint32_t first = 0;
        while (strcmp(members[first].location, members[m].location) != 0)
            first++;
        s->locations[m] = first;
    }
}

/* No two of a task's owner and standbys share a location. */
static bool may_sit(const seating *s, const uint32_t *row, uint32_t member)
{
    if (!weir_survey_eligible(s->survey, member) ||
        s->locations[member] == s->locations[row[WEIR_SEAT_OWNER]])
        return false;
    for (uint32_t seat = WEIR_SEAT_STANDBYS; seat < s->model->width; seat++)
        if (row[seat] != WEIR_NOBODY && s->locations[row[seat]] == s->locations[member])
            return false;
    return true;
}

static void keep_standbys(const seating *s, uint32_t task)
{
    const weir_model *previous = s->survey->input->previous;
    uint32_t *row = weir_model_row(s->model, task);
    uint32_t next = WEIR_SEAT_STANDBYS;
    for (uint32_t seat = next; previous && seat < previous->width && next < s->model->width;
         seat++) {
        uint32_t member = weir_survey_previous(s->survey, task, seat);
        if (may_sit(s, row, member)) {
            row[next++] = member;
            s->loads[member]++;
        }
    }
}

static uint32_t least_behind(const seating *s, uint32_t task, const uint32_t *row)
{
    const weir_task_survey *known = &s->survey->tasks[task];
    const weir_replica *best = NULL;
    for (uint32_t i = 0; i < known->replica_count; i++) {
        const weir_replica *replica = &known->replicas[i];
        if (may_sit(s, row, replica->member) && (!best || replica->position > best->position))
            best = replica;
    }
    return best ? best->member : WEIR_NOBODY;
}

/* Ties rotate with the task, so that one owner's tasks fail over to many members. */
static uint32_t least_loaded(const seating *s, uint32_t task, const uint32_t *row)
{
    uint32_t count = s->model->member_count;
    uint32_t best = WEIR_NOBODY;
    uint32_t member = task % count;
    for (uint32_t i = 0; i < count; i++) {
        if ((best == WEIR_NOBODY || s->loads[member] < s->loads[best]) && may_sit(s, row, member))
            best = member;
        member = member + 1 == count ? 0 : member + 1;
    }
    return best;
}

static void fill_seats(const seating *s, uint32_t task)
{
    uint32_t *row = weir_model_row(s->model, task);
    for (uint32_t seat = WEIR_SEAT_STANDBYS; seat < s->model->width; seat++) {
        if (row[seat] != WEIR_NOBODY)
            continue;
        uint32_t member = least_behind(s, task, row);
        if (member == WEIR_NOBODY)
            member = least_loaded(s, task, row);
        if (member == WEIR_NOBODY)
            return;
        row[seat] = member;
        s->loads[member]++;
    }
}

void weir_assign_standbys(const weir_survey *survey, weir_model *model)
{
    if (model->width == WEIR_SEAT_STANDBYS)
        return;
    seating s = {survey, model, weir_alloc(model->member_count, sizeof *s.locations),
                 weir_alloc(model->member_count, sizeof *s.loads)};
    number_locations(&s);
    for (uint32_t task = 0; task < model->task_count; task++)
        keep_standbys(&s, task);
    for (uint32_t task = 0; task < model->task_count; task++)
        fill_seats(&s, task);
    free(s.locations);
    free(s.loads);
}
