/* Tests the calendar and the readers of integers, which take several bytes at once, at every
 * length.
 */
#include <inttypes.h>
#include <time.h>

#include "base/arena.h"
#include "formats/json/codec.h"
#include "formats/row/row.h"
#include "formats/row/time.h"
#include "tests/support/check.h"

static void test_the_calendar_agrees_with_the_c_library(void **state)
{
    (void)state;
    const int64_t margin = 1000;
    for (int64_t day = WEIR_FIRST_MS / WEIR_DAY_MS - margin;
         day <= WEIR_LAST_MS / WEIR_DAY_MS + margin; day++) {
        struct tm right;
        gmtime_r(&(time_t){day * (WEIR_DAY_MS / 1000)}, &right);
        weir_date date = weir_date_of_day(day);
        if (date.year != right.tm_year + 1900 || date.month != right.tm_mon + 1 ||
            date.day != right.tm_mday || weir_day_of_date(date) != day)
            fail_msg("day %" PRId64 " is wrong", day);
    }
}

/* Its string decides how many bytes follow the number. */
static const weir_type *number_and_string(weir_arena *arena)
{
    weir_row_field *fields = weir_arena_array(arena, 2, sizeof *fields);
    fields[0] = (weir_row_field){"n", weir_type_of(WEIR_TYPE_BIGINT)};
    fields[1] = (weir_row_field){"s", weir_type_of(WEIR_TYPE_VARCHAR)};
    return weir_type_new(arena, (weir_type){WEIR_TYPE_ROW, .fields = fields, .field_count = 2});
}

static void test_a_row_keeps_integers_of_every_length(void **state)
{
    (void)state;
    weir_arena arena = {0};
    const weir_type *type = number_and_string(&arena);
    for (int bits = 0; bits < 64; bits++) {
        for (size_t after = 0; after < 10; after++) {
            int64_t number = INT64_C(0x5A3C96E1D2B4870F) >> bits;
            weir_value row[] = {{.integer = after % 2 ? ~number : number},
                                {.bytes = {"\x80\xff\x80\xff\x80\xff\x80\xff\x80", after}}};
            weir_value found[2];
            weir_bytes bytes = weir_row_encode(&arena, type, row);
            assert_true(weir_row_decode(&arena, type, bytes, found));
            assert_int_equal(found[0].integer, row[0].integer);
            assert_true(weir_bytes_equal(found[1].bytes, row[1].bytes));
            for (bytes.size--; bytes.size; bytes.size--)
                assert_false(weir_row_decode(&arena, type, bytes, found));
        }
    }
    weir_arena_free(&arena);
}

static void test_json_gives_integers_of_every_length(void **state)
{
    (void)state;
    static const char *const endings[] = {"}", ",\"s\":\"12345678\"}", " , \"s\": \"\xC3\xA9\" }"};
    weir_arena arena = {0};
    const char *problem;
    const weir_codec *codec =
        weir_json_codec_new(&(weir_codec_spec){&arena, .row = number_and_string(&arena)}, &problem);
    for (int64_t number = INT64_C(9081726354453627189); number; number /= 10) {
        for (size_t i = 0; i < WEIR_COUNT(endings); i++) {
            char *json = weir_arena_format(&arena, "{\"n\":%" PRId64 "%s", number, endings[i]);
            weir_change change;
            assert_true(codec->decode(codec, &(weir_codec_call){.arena = &arena}, weir_text(json),
                                      &change));
            assert_int_equal(change.added[0].integer, number);
        }
    }
    weir_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_calendar_agrees_with_the_c_library),
        cmocka_unit_test(test_a_row_keeps_integers_of_every_length),
        cmocka_unit_test(test_json_gives_integers_of_every_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
