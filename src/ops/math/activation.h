#pragma once

/* Of LeakyRelu and LeakyReluGrad. */
typedef struct {
    float alpha;
} leaky_relu_attrs;
