/* Functions between times, text and numbers. Text follows a pattern such as 'yyyy-MM-dd HH:mm:ss',
 * as in Java: a run of one letter is a field, and text in single quotes stands for itself. */
#include <math.h>
#include <strings.h>

#include "formats/row/decimal.h"
#include "sql/expr/calendar.h"
#include "sql/expr/cast.h"

static const char usual_pattern[] = "yyyy-MM-dd HH:mm:ss";
static const char bad_pattern[] =
    "a time's pattern may have only the letters y u M d D E H k h K a m s S X Z and, for writing, "
    "Y w Q; put other letters in quotes";
static const char *const months[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
/* From that of the first day of 1970 on. */
static const char *const weekdays[] = {"Thursday", "Friday",  "Saturday", "Sunday",
                                       "Monday",   "Tuesday", "Wednesday"};
static const char *const halves[] = {"AM", "PM"};

/* ---- Patterns ---- */

typedef struct {
    weir_bytes rest;
    bool quoted;
    /* The part that was last taken: a run of `width` letters; or, if `letter` is 0, one byte. */
    char letter;
    size_t width;
    char byte;
} pattern;

static inline bool next_part(pattern *self)
{
    const char *at = self->rest.data;
    size_t size = self->rest.size;
    for (; size && *at == '\'' && (size == 1 || at[1] != '\''); at++, size--)
        self->quoted = !self->quoted;
    if (!size)
        return false;
    bool letter = !self->quoted && (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z';
    self->letter = (char)(letter ? *at : 0);
    self->byte = *at;
    for (self->width = 1 + (*at == '\''); letter && self->width < size && at[self->width] == *at;)
        self->width++;
    self->rest = (weir_bytes){at + self->width, size - self->width};
    return true;
}

/* Quarters and weeks can be written, but not read. */
static bool is_sound(const weir_expr *call, weir_bytes text)
{
    const char *letters =
        weir_type_is_text(call->type) ? "yuMdDEHkhKamsSXZYQw" : "yuMdDEHkhKamsSXZ";
    for (pattern each = {.rest = text}; next_part(&each);)
        if (each.letter && (!strchr(letters, each.letter) || each.width > 9))
            return false;
    return true;
}

/* The pattern is the argument that the variant names. */
static bool prepare_pattern(weir_binding *binding)
{
    size_t index = (size_t)binding->data->function->variant;
    const weir_expr *given = index < binding->count ? binding->args[index] : NULL;
    bool constant = given && given->kind == WEIR_EXPR_LITERAL && !given->value.null;
    binding->data->number = !given || constant;
    return !constant || is_sound(binding->call, given->value.bytes) ||
           weir_sql_fail(binding->script, given->at, "%s", bad_pattern);
}

/* Null, with a failure, if it is malformed. */
static weir_bytes pattern_of(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    size_t index = (size_t)weir_variant_of(call);
    if (index >= call->arg_count)
        return weir_text(usual_pattern);
    if (weir_data_of(call)->number || is_sound(call, args[index].bytes))
        return args[index].bytes;
    weir_eval_fail(eval, bad_pattern);
    return (weir_bytes){0};
}

/* ---- Writing ---- */

static void add_number(weir_builder *text, int64_t number, size_t width)
{
    if (width == 2 && number >= 0 && number < 100) {
        memcpy(weir_builder_extend(text, 2),
               (char[]){(char)('0' + number / 10), (char)('0' + number % 10)}, 2);
        return;
    }
    char buffer[WEIR_DECIMAL_SIZE];
    weir_bytes digits = weir_decimal(buffer, (uint64_t)number);
    for (size_t i = digits.size; i < width; i++)
        weir_builder_add_text(text, "0");
    weir_builder_add(text, digits);
}

static void add_name(weir_builder *text, const char *name, size_t width)
{
    weir_builder_add(text, (weir_bytes){name, width > 3 ? strlen(name) : 3});
}

static void add_offset(weir_builder *text, const pattern *part, int64_t offset_ms)
{
    int64_t minutes = llabs(offset_ms) / 60000;
    bool iso = part->letter == 'X';
    weir_builder_add_text(text, iso && !minutes ? "Z" : offset_ms < 0 ? "-" : "+");
    if (iso && !minutes)
        return;
    add_number(text, minutes / 60, 2);
    weir_builder_add_text(text, iso && part->width > 2 ? ":" : "");
    if (!iso || part->width > 1)
        add_number(text, minutes % 60, 2);
}

/* Weeks are those of the United States: each belongs to the year of its Saturday, and ends on it.
 */
static int64_t number_of(const pattern *part, weir_date date, int64_t day, weir_value time)
{
    int64_t ms = weir_floor_modulo(time.integer, WEIR_DAY_MS);
    int64_t saturday = day + weir_floor_modulo(2 - day, 7);
    if (part->letter == 'Y' || part->letter == 'w')
        date = weir_date_of_day(saturday);
    switch (part->letter) {
    case 'Q':
        return (date.month + 2) / 3;
    case 'w':
        return (saturday - weir_day_of_date((weir_date){date.year, 1, 1})) / 7 + 1;
    case 'k':
        return (ms / 3600000 + 23) % 24 + 1;
    case 'K':
        return ms / 3600000 % 12;
    case 'M':
        return date.month;
    case 'd':
        return date.day;
    case 'D':
        return day - weir_day_of_date((weir_date){date.year, 1, 1}) + 1;
    case 'H':
        return ms / 3600000;
    case 'h':
        return (ms / 3600000 + 11) % 12 + 1;
    case 'm':
        return ms / 60000 % 60;
    case 's':
        return ms / 1000 % 60;
    case 'S':
        return (ms % 1000 * 1000000 + time.nanos) /
               (int64_t)weir_power_of_ten(9 - (int)part->width);
    default:
        return part->width == 2 ? date.year % 100 : date.year;
    }
}

/* Writes an instant as the zone's clocks show it. */
static weir_value format(weir_value time, weir_zone zone, weir_bytes by, weir_eval *eval)
{
    int64_t offset_ms = weir_zone_to_local(zone, time.integer) - time.integer;
    time.integer += offset_ms;
    if (!by.data || time.integer < WEIR_FIRST_MS || time.integer > WEIR_LAST_MS)
        return weir_eval_fail(eval, "a time lies outside the years 0 to 9999");
    int64_t day = weir_floor_divide(time.integer, WEIR_DAY_MS);
    weir_date date = weir_date_of_day(day);
    weir_builder text = {.arena = eval->arena};
    for (pattern part = {.rest = by}; next_part(&part);) {
        if (!part.letter)
            weir_builder_add(&text, (weir_bytes){&part.byte, 1});
        else if (part.letter == 'M' && part.width >= 3)
            add_name(&text, months[date.month - 1], part.width);
        else if (part.letter == 'X' || part.letter == 'Z')
            add_offset(&text, &part, offset_ms);
        else if (part.letter == 'E')
            add_name(&text, weekdays[weir_floor_modulo(day, 7)], part.width);
        else if (part.letter == 'a')
            weir_builder_add_text(
                &text, halves[weir_floor_modulo(time.integer, WEIR_DAY_MS) >= WEIR_DAY_MS / 2]);
        else
            add_number(&text, number_of(&part, date, day, time), part.width);
    }
    return weir_bytes_value(weir_built(&text));
}

/* ---- Reading ---- */

/* The value of each field, by its letter. */
typedef int64_t fields['z' + 1];

static bool take_name(weir_bytes *text, const char *const *names, size_t count, size_t width,
                      int64_t *index)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = width > 3 ? strlen(names[i]) : WEIR_MIN(strlen(names[i]), 3);
        if (size <= text->size && strncasecmp(names[i], text->data, size) == 0) {
            *text = weir_slice(*text, size, text->size);
            *index = (int64_t)i + 1;
            return true;
        }
    }
    return false;
}

/* Takes "Z", "+08", "+0800" or "+08:00". */
static bool take_offset(weir_bytes *text, fields found)
{
    const char *at = text->data;
    size_t size = text->size && *at && strchr("Z+-", *at);
    int64_t number = 0;
    int digits = 0;
    for (; size && *at != 'Z' && size < text->size && digits < 4; size++) {
        if (at[size] == ':' && size == 3)
            continue;
        if (at[size] < '0' || at[size] > '9')
            break;
        number = number * 10 + (at[size] - '0');
        digits++;
    }
    if (!size || (*at != 'Z' && digits != 2 && digits != 4))
        return false;
    found['X'] = (digits == 2 ? number * 60 : number / 100 * 60 + number % 100) *
                 (*at == '-' ? -60000 : 60000);
    found['Z'] = true;
    *text = weir_slice(*text, size, text->size);
    return true;
}

static bool take_part(weir_bytes *text, const pattern *part, fields found)
{
    const char *at = text->data;
    char letter = (char)(part->letter == 'u' ? 'y' : part->letter);
    if (letter == 'X' || letter == 'Z')
        return take_offset(text, found);
    int64_t *field = &found[(size_t)letter];
    if (letter == 'M' && part->width >= 3)
        return take_name(text, months, WEIR_COUNT(months), part->width, field);
    if (letter == 'E')
        return take_name(text, weekdays, WEIR_COUNT(weekdays), part->width, field);
    if (letter == 'a')
        return take_name(text, halves, WEIR_COUNT(halves), 1, field);
    size_t most = letter == 'y' && part->width != 2 ? 4
                  : letter == 'D'                   ? 3
                  : letter == 'S'                   ? part->width
                                                    : 2;
    size_t size = !letter && text->size && *at == part->byte;
    for (*field = 0;
         letter && size < most && size < text->size && at[size] >= '0' && at[size] <= '9'; size++)
        *field = *field * 10 + (at[size] - '0');
    if (letter == 'S')
        *field *= (int64_t)weir_power_of_ten(9 - (int)size);
    if (letter == 'y' && part->width == 2)
        *field += 2000;
    *text = weir_slice(*text, size, text->size);
    return size;
}

/* NULL if the text does not follow the pattern. With a `zone`, the result is an instant: the zone
 * applies unless the text has an offset, and anything may come after the time. */
static weir_value parse(weir_bytes text, weir_bytes by, const weir_zone *zone)
{
    fields found = {['y'] = 1970, ['M'] = 1, ['d'] = 1, ['D'] = 1};
    for (pattern part = {.rest = by}; next_part(&part);)
        if (!take_part(&text, &part, found))
            return WEIR_NULL;
    int64_t hour = found['H'] + found['k'] % 24 + found['K'] + found['h'] % 12 +
                   (found['a'] == 2 && found['H'] < 12 ? 12 : 0);
    if (!by.data || (!zone && text.size) || found['M'] < 1 || found['M'] > 12 || found['d'] < 1 ||
        found['d'] > weir_days_in_month(found['y'], (int)found['M']) || found['D'] < 1 ||
        found['D'] > 366 || hour > 23 || found['h'] > 12 || found['m'] > 59 || found['s'] > 59)
        return WEIR_NULL;
    int64_t day = weir_day_of_date((weir_date){found['y'], (int)found['M'], (int)found['d']}) +
                  found['D'] - 1;
    int64_t ms =
        (((day * 24 + hour) * 60 + found['m']) * 60 + found['s']) * 1000 + found['S'] / 1000000;
    return weir_integer_value(!zone        ? ms
                              : found['Z'] ? ms - found['X']
                                           : weir_zone_to_utc(*zone, ms));
}

/* By the call's pattern or, failing that, as CAST reads it. TO_DATE has no such second try. */
static weir_value parse_argument(const weir_expr *call, const weir_value *args,
                                 const weir_zone *zone, weir_eval *eval)
{
    weir_value time = WEIR_NULL;
    if (call->arg_count > 1) {
        time = parse(args[0].bytes, pattern_of(call, args, eval), zone);
        if (!time.null || call->type->kind != WEIR_TYPE_TIMESTAMP)
            return time;
    }
    if (!weir_text_to_timestamp(args[0].bytes, &time))
        return WEIR_NULL;
    return weir_integer_value(zone ? weir_zone_to_utc(*zone, time.integer) : time.integer);
}

/* ---- Functions ---- */

static weir_value date_format(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    const weir_type *type = call->args[0]->type;
    weir_value time = args[0];
    /* Text must have a time of day, and fields of full width. */
    if (weir_type_is_text(type) && (args[0].bytes.size < strlen(usual_pattern) ||
                                    !weir_text_to_timestamp(args[0].bytes, &time)))
        return WEIR_NULL;
    return format(time,
                  type->kind == WEIR_TYPE_TIMESTAMP_LTZ ? weir_data_of(call)->zone : (weir_zone){0},
                  pattern_of(call, args, eval), eval);
}

static bool prepare_format(weir_binding *binding)
{
    const weir_type *type = binding->args[0]->type;
    return (weir_type_is_text(type) || weir_type_is_timestamp(type) ||
            weir_binding_refuse(binding, NULL)) &&
           prepare_pattern(binding);
}

static weir_value to_date_or_timestamp(const weir_expr *call, const weir_value *args,
                                       weir_eval *eval)
{
    weir_value time = parse_argument(call, args, NULL, eval);
    return time.null ? time : weir_time_result(call, time.integer, 0, eval);
}

static weir_value from_unix_time(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    int64_t seconds = WEIR_MIN(WEIR_MAX(args[0].integer, WEIR_FIRST_MS), WEIR_LAST_MS);
    return format(weir_integer_value(seconds * 1000), weir_data_of(call)->zone,
                  pattern_of(call, args, eval), eval);
}

/* As in Flink, text that is no time gives the least BIGINT. */
static weir_value unix_timestamp(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    if (!call->arg_count)
        return weir_integer_value(weir_clock(eval->task) / 1000);
    weir_value time = parse(args[0].bytes, pattern_of(call, args, eval), &weir_data_of(call)->zone);
    return weir_integer_value(time.null ? INT64_MIN : weir_floor_divide(time.integer, 1000));
}

static bool prepare_unix_timestamp(weir_binding *binding)
{
    binding->call->varies = !binding->count;
    return prepare_pattern(binding);
}

static weir_value convert_zone(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    (void)call;
    weir_zone from;
    weir_zone to;
    if (!weir_zone_find(args[1].bytes, &from) || !weir_zone_find(args[2].bytes, &to))
        return weir_eval_fail(eval, "CONVERT_TZ was given an unknown time zone");
    weir_value time = parse(args[0].bytes, weir_text(usual_pattern), &from);
    return time.null ? time : format(time, to, weir_text(usual_pattern), eval);
}

/* The zone is UTC unless the call names one, whatever the script's is. */
static weir_value instant_of_text(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    weir_zone zone = {0};
    if (call->arg_count == 3 && !weir_zone_find(args[2].bytes, &zone))
        return weir_eval_fail(eval, "TO_TIMESTAMP_LTZ was given an unknown time zone");
    return parse_argument(call, args, &zone, eval);
}

static weir_value to_instant(const weir_expr *call, const weir_value *args, weir_eval *eval)
{
    const weir_type *type = call->args[0]->type;
    if (weir_type_is_text(type))
        return instant_of_text(call, args, eval);
    int64_t precision = call->arg_count == 2 ? args[1].integer : 3;
    if (precision != 0 && precision != 3)
        return weir_eval_fail(eval, "the precision of TO_TIMESTAMP_LTZ must be 0 or 3");
    /* A double holds every millisecond of the years 0 to 9999. */
    double ms = type->kind == WEIR_TYPE_DECIMAL
                    ? trunc(weir_decimal_to_double(args[0].decimal, type->scale))
                : weir_type_is_integer(type) ? (double)args[0].integer
                                             : args[0].real;
    ms *= precision ? 1 : 1000;
    return ms >= (double)WEIR_FIRST_MS && ms <= (double)WEIR_LAST_MS
               ? weir_integer_value((int64_t)ms)
               : WEIR_NULL;
}

static bool prepare_instant(weir_binding *binding)
{
    const weir_type *type = binding->args[0]->type;
    const weir_type *second = binding->count > 1 ? binding->args[1]->type : NULL;
    if (weir_type_is_text(type) && (!second || weir_type_is_text(second)))
        return prepare_pattern(binding);
    return (weir_type_is_number(type) && (!second || weir_type_is_integer(second)) &&
            binding->count < 3) ||
           weir_binding_refuse(binding, NULL);
}

enum { NULLABLE = WEIR_MAY_FAIL | WEIR_MAY_BE_NULL };

const weir_function weir_time_text_functions[] = {
    {"DATE_FORMAT", "xs>S", date_format, NULLABLE, 1, prepare_format},
    {"TO_DATE", "s|s>A", to_date_or_timestamp, NULLABLE, 1, prepare_pattern},
    {"TO_TIMESTAMP", "s|s>T", to_date_or_timestamp, NULLABLE, 1, prepare_pattern},
    {"TO_TIMESTAMP_LTZ", "x|xs>U", to_instant, NULLABLE, 1, prepare_instant},
    {"FROM_UNIXTIME", "i|s>S", from_unix_time, NULLABLE, 1, prepare_pattern},
    {"UNIX_TIMESTAMP", "|ss>L", unix_timestamp, WEIR_MAY_FAIL, 1, prepare_unix_timestamp},
    {"CONVERT_TZ", "sss>S", convert_zone, NULLABLE, 0, NULL},
    {0},
};
