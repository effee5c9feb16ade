#include "ops/random/variates.h"

#include <float.h>
#include <math.h>

enum { MAX_ATTEMPTS = 1000 }; /* with sound parameters, most attempts succeed */
enum { LARGE_MEAN = 10 }; /* from here on, rejection beats counting events */

/* A block makes two numbers of one law, which are used last first. */
typedef struct {
    double numbers[2];
    int left;
} spare;

typedef struct {
    philox p;
    spare uniforms, normals;
} drawer;

static drawer drawer_at(const variate_site *site, uint64_t blocks_per_draw) {
    drawer d = {.p = site->start};
    d.p.counter += site->index * blocks_per_draw;
    return d;
}

static double uniform(drawer *d) {
    if (!d->uniforms.left)
        while (d->uniforms.left < 2)
            d->uniforms.numbers[d->uniforms.left++] = philox_fraction(&d->p, DBL_MANT_DIG - 1);
    return d->uniforms.numbers[--d->uniforms.left];
}

static double normal(drawer *d) {
    if (!d->normals.left) {
        philox_normal_doubles(&d->p, d->normals.numbers);
        d->normals.left = 2;
    }
    return d->normals.numbers[--d->normals.left];
}

static double log_factorial(double n) { return lgamma_r(n + 1, &(int){0}); }

/* Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). */
bool variate_gamma(const variate_site *site, double alpha, double *out) {
    drawer from = drawer_at(site, PHILOX_BLOCKS_PER_DRAW);
    if (alpha == 1) {
        *out = -log1p(-uniform(&from));
        return true;
    }
    double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1.0 / 3 / sqrt(d);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        double x = normal(&from), root = 1 + c * x;
        if (root <= 0) continue;
        double v = root * root * root, u = uniform(&from);
        if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < 0.5 * x * x + d * (1 - v + log(v))) {
            *out = d * v * (alpha < 1 ? pow(uniform(&from), 1 / alpha) : 1);
            return true;
        }
    }
    return false;
}

/* Hörmann's transformed rejection (1993), with the names of his papers. */
typedef struct {
    double a, b, center;
} hat;

typedef struct {
    double k, v;
    double edge; /* how far u is from the end of its range */
    double slope; /* of the transform at u */
} proposal;

static proposal propose(drawer *from, hat h) {
    double u = uniform(from) - 0.5, edge = 0.5 - fabs(u);
    return (proposal){floor((2 * h.a / edge + h.b) * u + h.center), uniform(from), edge,
                      h.a / (edge * edge) + h.b};
}

static bool poisson_by_rejection(drawer *from, double rate, double highest, double *out) {
    double b = 0.931 + 2.53 * sqrt(rate), scale = 1.1239 + 1.1328 / (b - 3.4);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        proposal p = propose(from, (hat){-0.059 + 0.02483 * b, b, rate + 0.43});
        *out = p.k;
        if (p.k > highest) continue;
        if (p.edge >= 0.07 && p.v <= 0.9277 - 3.6224 / (b - 2)) return true;
        if (p.k < 0 || (p.edge < 0.013 && p.v > p.edge)) continue;
        if (log(p.v * scale / p.slope) <= -rate + p.k * log(rate) - log_factorial(p.k)) return true;
    }
    return false;
}

bool variate_poisson(const variate_site *site, double rate, double *out) {
    drawer from = drawer_at(site, PHILOX_BLOCKS_PER_DRAW);
    if (rate == INFINITY) {
        *out = site->highest;
        return true;
    }
    if (!(rate < LARGE_MEAN)) return poisson_by_rejection(&from, rate, site->highest, out);
    double product = uniform(&from), threshold = exp(-rate);
    for (*out = 0; product > threshold; ++*out) product *= uniform(&from);
    return true;
}

static bool binomial_by_rejection(drawer *from, double n, double chance, double *out) {
    double spread = sqrt(n * chance * (1 - chance)), b = 1.15 + 2.53 * spread;
    double scale = (2.83 + 5.1 / b) * spread, mode = floor((n + 1) * chance);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        proposal p =
            propose(from, (hat){-0.0873 + 0.0248 * b + 0.01 * chance, b, n * chance + 0.5});
        *out = p.k;
        if (p.edge >= 0.07 && p.v <= 0.92 - 4.2 / b) return true;
        if (p.k < 0 || p.k > n) continue;
        double against_mode = log_factorial(mode) - log_factorial(p.k) +
                              (log_factorial(n - mode) - log_factorial(n - p.k)) +
                              (p.k - mode) * log(chance / (1 - chance));
        if (log(p.v * scale / p.slope) <= against_mode) return true;
    }
    return false;
}

bool variate_binomial(const variate_site *site, double trials, double chance, double mean,
                      double *out) {
    enum { BLOCKS_PER_SMALL_DRAW = 42 };
    drawer from =
        drawer_at(site, mean >= LARGE_MEAN ? PHILOX_BLOCKS_PER_DRAW : BLOCKS_PER_SMALL_DRAW);
    if (mean >= LARGE_MEAN) return binomial_by_rejection(&from, trials, chance, out);
    double used = 0; /* trials, which pass in geometric waits between successes */
    for (int successes = 0; successes < MAX_ATTEMPTS; successes++) {
        *out = successes;
        if ((used += ceil(log(uniform(&from)) / log1p(-chance))) > trials) return true;
    }
    return false;
}
