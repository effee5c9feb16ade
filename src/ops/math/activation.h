#pragma once

/* Of LeakyRelu and LeakyReluGrad. */
typedef struct {
    float alpha;
} leaky_relu_attrs;

#define SELU_SCALE 1.0507009873554804934
#define SELU_SCALED_ALPHA 1.7580993408473768599
