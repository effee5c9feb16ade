/* Putting complex numbers together and taking them apart. */
#include "ops/math/complex_parts.h"

#include "ops/math/elementwise.h"

#define DTYPES_PART (DTYPE(F32) | DTYPE(F64))
#define GIVES_TOUT(name, dtypes, usual)                                       \
    .outputs = OP_ARGS(ARG(name, dtypes, 0, ARG_DTYPE(complex_attrs, Tout))), \
    .attrs = OP_ATTRS(complex_attrs, OP_ATTR(complex_attrs, Tout, usual))
#define PART(id, name, input, output, formula, ...)                              \
    ELEMENTWISE(id, name, 0, COMPLEXES(formula), TAKES_1(DTYPES_COMPLEX, input), \
                GIVES_TOUT(output, DTYPES_PART, TUFA_F32), __VA_ARGS__)

#define JOINED(real, imag) MAKE_WITH(make_complex, &(complex_attrs){x->type.dtype}, real, imag)
#define TAKEN(part) MAKE_WITH(part, &(complex_attrs){x->type.dtype}, d)
SLOPES(make_complex, TAKEN(real), TAKEN(imag))
SLOPES(real, JOINED(d, NUMBER(0)))
SLOPES(imag, JOINED(NUMBER(0), d))
SLOPES(complex_abs, TIMES(x, JOINED(MAKE(div_no_nan, d, out), NUMBER(0))))
SLOPES(angle,
       TIMES(x, JOINED(NUMBER(0), OVER(d, MAKE(square, MAKE_WITH(complex_abs, g->op->attrs, x))))))

/* Not op_complex, since `complex` is a macro. */
ELEMENTWISE(make_complex, "Complex", 0, COMPLEXES(CMPLX(creal(x), creal(y))),
            TAKES_2(DTYPES_PART, "real", "imag"), GIVES_TOUT("out", DTYPES_COMPLEX, TUFA_C64),
            .grad = make_complex_slopes);
ELEMENTWISE(conj, "Conj", 0, COMPLEXES(conj(x)), TAKES_1(DTYPES_COMPLEX, "input"), GIVES("output"),
            .grad = grad_self_adjoint);

PART(real, "Real", "input", "output", creal(x), .grad = real_slopes);
PART(imag, "Imag", "input", "output", cimag(x), .grad = imag_slopes);
PART(angle, "Angle", "input", "output", carg(x), .grad = angle_slopes);
/* cabs is many times slower, and is needed only where the squares leave the range. */
static inline double magnitude_of(double complex z) {
    const double square = creal(z) * creal(z) + cimag(z) * cimag(z);
    return isnormal(square) ? sqrt(square) : cabs(z);
}

PART(complex_abs, "ComplexAbs", "x", "y", magnitude_of(x), .grad = complex_abs_slopes);
