#include "formats/row/time.h"

enum { TEXT_SIZE = 48, MS_DIGITS = 3, NANO_DIGITS = 9, NANOS_PER_MS = 1000000 };

/* By the number of digits after the second. */
static const int32_t nanos_per_unit[] = {1000000000, 100000000, 10000000, 1000000, 100000,
                                         10000,      1000,      100,      10,      1};

/* ---- The calendar ---- */

int weir_days_in_month(int64_t year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 || year % 400 == 0));
}

/* Years are counted from March here, so that a leap day is the last of its year. From March on,
 * every five months have 153 days. The calendar repeats after each era of 400 years. */
enum { ERA_YEARS = 400, ERA_DAYS = 146097, FOUR_YEARS_DAYS = 1461, DAYS_BEFORE_1970 = 719468 };

int64_t weir_day_of_date(weir_date date)
{
    bool is_early = date.month < 3;
    int64_t era = weir_floor_divide(date.year - is_early, ERA_YEARS);
    uint32_t year = (uint32_t)(date.year - is_early - era * ERA_YEARS);
    uint32_t month = (uint32_t)(date.month + (is_early ? 9 : -3));
    return era * ERA_DAYS + (year * 365 + year / 4 - year / 100 + (153 * month + 2) / 5) +
           date.day - 1 - DAYS_BEFORE_1970;
}

/* Counting in quarters of a day makes all centuries of an era, and all their years, equally long.
 */
weir_date weir_date_of_day(int64_t day)
{
    int64_t era = weir_floor_divide(day + DAYS_BEFORE_1970, ERA_DAYS);
    uint32_t in_era = 4 * (uint32_t)(day + DAYS_BEFORE_1970 - era * ERA_DAYS) + 3;
    uint32_t in_century = in_era % ERA_DAYS | 3;
    uint32_t year = in_era / ERA_DAYS * 100 + in_century / FOUR_YEARS_DAYS;
    uint32_t in_year = in_century % FOUR_YEARS_DAYS / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    return (weir_date){era * ERA_YEARS + year + (month >= 10),
                       (int)(month < 10 ? month + 3 : month - 9),
                       (int)(in_year - (153 * month + 2) / 5 + 1)};
}

weir_value weir_time_truncate(weir_value time, int precision)
{
    if (precision > 3) {
        time.nanos -= time.nanos % nanos_per_unit[precision];
        return time;
    }
    if (precision < 3)
        time.integer -= weir_floor_modulo(time.integer, nanos_per_unit[precision] / NANOS_PER_MS);
    time.nanos = 0;
    return time;
}

/* ---- Reading ---- */

typedef struct {
    const char *at;
    const char *end;
} reader;

static bool take_letter(reader *from, char letter)
{
    return from->at < from->end && *from->at == letter && ++from->at;
}

/* Reads 1 to `most` digits, as a number up to `limit`. */
__attribute__((always_inline)) static inline bool take_number(reader *from, int most, int limit,
                                                              int *number)
{
    int count = 0;
    int read = 0;
#pragma GCC unroll 4
    for (; count < most; count++) {
        if (from->at + count == from->end || (unsigned)(from->at[count] - '0') > 9)
            break;
        read = read * 10 + (from->at[count] - '0');
    }
    from->at += count;
    *number = read;
    return count && read <= limit;
}

__attribute__((always_inline)) static inline bool take_date(reader *from, int64_t *day)
{
    int year;
    weir_date date;
    if (!take_number(from, 4, 9999, &year) || !take_letter(from, '-') ||
        !take_number(from, 2, 12, &date.month) || !date.month || !take_letter(from, '-') ||
        !take_number(from, 2, weir_days_in_month(year, date.month), &date.day) || !date.day)
        return false;
    date.year = year;
    *day = weir_day_of_date(date);
    return true;
}

__attribute__((always_inline)) static inline bool take_time(reader *from, weir_value *time)
{
    int hour;
    int minute;
    int second = 0;
    int nanos = 0;
    if (!take_number(from, 2, 23, &hour) || !take_letter(from, ':') ||
        !take_number(from, 2, 59, &minute) ||
        (take_letter(from, ':') && !take_number(from, 2, 59, &second)))
        return false;
    if (take_letter(from, '.')) {
        const char *first = from->at;
        if (!take_number(from, NANO_DIGITS, INT32_MAX, &nanos))
            return false;
        nanos *= nanos_per_unit[from->at - first];
    }
    *time =
        (weir_value){.integer = ((hour * 60 + minute) * 60 + second) * 1000 + nanos / NANOS_PER_MS,
                     .nanos = nanos % NANOS_PER_MS};
    return from->at == from->end;
}

static reader reader_of(weir_bytes text)
{
    return (reader){text.data, (const char *)text.data + text.size};
}

bool weir_date_parse(weir_bytes text, int64_t *day)
{
    reader from = reader_of(text);
    return take_date(&from, day) && from.at == from.end;
}

bool weir_time_parse(weir_bytes text, weir_value *time)
{
    reader from = reader_of(text);
    return take_time(&from, time);
}

bool weir_timestamp_parse(weir_bytes text, weir_value *timestamp)
{
    reader from = reader_of(text);
    int64_t day;
    *timestamp = (weir_value){0};
    if (!take_date(&from, &day) ||
        (from.at < from.end &&
         !((take_letter(&from, ' ') || take_letter(&from, 'T')) && take_time(&from, timestamp))))
        return false;
    timestamp->integer += day * WEIR_DAY_MS;
    return true;
}

/* ---- Writing ---- */

static inline char *put_number(char *at, int64_t number, int digits)
{
    uint32_t rest = (uint32_t)number;
#pragma GCC unroll 4
    for (int i = digits; i-- > 0; rest /= 10)
        at[i] = (char)('0' + rest % 10);
    return at + digits;
}

static char *put_date(char *at, int64_t day)
{
    weir_date date = weir_date_of_day(day);
    int digits = 4;
    if (date.year < 0)
        *at++ = '-';
    int64_t year = date.year < 0 ? -date.year : date.year;
    for (int64_t rest = year / 10000; rest; rest /= 10)
        digits++;
    at = put_number(at, year, digits);
    *at++ = '-';
    at = put_number(at, date.month, 2);
    *at++ = '-';
    return put_number(at, date.day, 2);
}

static char *put_time(char *at, weir_value time, int least_digits)
{
    int64_t ms = weir_floor_modulo(time.integer, WEIR_DAY_MS);
    at = put_number(at, ms / 3600000, 2);
    *at++ = ':';
    at = put_number(at, ms / 60000 % 60, 2);
    *at++ = ':';
    at = put_number(at, ms / 1000 % 60, 2);
    *at = '.';
    put_number(at + 1, ms % 1000, MS_DIGITS);
    int digits = time.nanos || least_digits > MS_DIGITS ? NANO_DIGITS : MS_DIGITS;
    if (digits == NANO_DIGITS)
        put_number(at + 1 + MS_DIGITS, time.nanos, NANO_DIGITS - MS_DIGITS);
    while (digits > least_digits && at[digits] == '0')
        digits--;
    return digits ? at + 1 + digits : at;
}

weir_bytes weir_date_print(weir_arena *arena, int64_t day)
{
    char *text = weir_arena_alloc(arena, TEXT_SIZE);
    return (weir_bytes){text, (size_t)(put_date(text, day) - text)};
}

weir_bytes weir_time_print(weir_arena *arena, weir_value time, int least_digits)
{
    char *text = weir_arena_alloc(arena, TEXT_SIZE);
    return (weir_bytes){text, (size_t)(put_time(text, time, least_digits) - text)};
}

weir_bytes weir_timestamp_print(weir_arena *arena, weir_value timestamp, int least_digits,
                                char separator)
{
    char *text = weir_arena_alloc(arena, TEXT_SIZE);
    char *at = put_date(text, weir_floor_divide(timestamp.integer, WEIR_DAY_MS));
    *at++ = separator;
    return (weir_bytes){text, (size_t)(put_time(at, timestamp, least_digits) - text)};
}
