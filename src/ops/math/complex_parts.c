/* Putting complex numbers together and taking them apart. */
#include "ops/math/complex_parts.h"

#include "ops/math/elementwise.h"

#define DTYPES_PART (DTYPE(F32) | DTYPE(F64))
#define GIVES_TOUT(name, dtypes, usual)                                       \
    .outputs = OP_ARGS(ARG(name, dtypes, 0, ARG_DTYPE(complex_attrs, Tout))), \
    .attrs = OP_ATTRS(complex_attrs, OP_ATTR(complex_attrs, Tout, usual))
#define PART(id, name, input, output, formula)                                   \
    ELEMENTWISE(id, name, 0, COMPLEXES(formula), TAKES_1(DTYPES_COMPLEX, input), \
                GIVES_TOUT(output, DTYPES_PART, TUFA_F32))

/* Not op_complex, since `complex` is a macro. */
ELEMENTWISE(make_complex, "Complex", 0, COMPLEXES(CMPLX(creal(x), creal(y))),
            TAKES_2(DTYPES_PART, "real", "imag"), GIVES_TOUT("out", DTYPES_COMPLEX, TUFA_C64));
ELEMENTWISE(conj, "Conj", 0, COMPLEXES(conj(x)), TAKES_1(DTYPES_COMPLEX, "input"), GIVES("output"));

PART(real, "Real", "input", "output", creal(x));
PART(imag, "Imag", "input", "output", cimag(x));
PART(angle, "Angle", "input", "output", carg(x));
PART(complex_abs, "ComplexAbs", "x", "y", cabs(x));
