/* The attributes and operands of TF1's block cells. */
#pragma once

#include <stdbool.h>

typedef struct {
    float forget_bias, cell_clip;
    bool use_peephole;
} lstm_attrs;

/* The ops over a sequence have its length before these. */
enum { LSTM_X, LSTM_CS, LSTM_H, LSTM_W, LSTM_WCI, LSTM_WCF, LSTM_WCO, LSTM_B, LSTM_OPERANDS };
enum { LSTM_GATES = 4 };

enum { GRU_X, GRU_H, GRU_W_RU, GRU_W_C, GRU_B_RU, GRU_B_C, GRU_OPERANDS };
