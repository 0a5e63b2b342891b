/* Randomness from the kernel, for ids that must never repeat. */
#ifndef WEIR_BASE_RANDOM_H
#define WEIR_BASE_RANDOM_H
#include <stdint.h>

/* 128 bits, as hexadecimal text. */
typedef struct {
    char text[33];
} weir_id;

uint64_t weir_random(void);
weir_id weir_random_id(void);
#endif
