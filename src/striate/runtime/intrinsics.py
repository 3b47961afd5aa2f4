# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators
"""Single machine operations that numba does not offer, as portable LLVM instructions.

Arrays are contiguous, and positions count their elements from the start, whatever their shape.
"""

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def _pointer(context, builder, signature, arguments, which, pointee):
    """The address of an element, given as the arguments (array, position) from `which` on."""
    array = context.make_array(signature.args[which])(context, builder, arguments[which])
    position = context.cast(builder, arguments[which + 1], signature.args[which + 1], types.intp)
    return builder.bitcast(builder.gep(array.data, [position]), pointee.as_pointer())


@intrinsic
def popcount(typing, word):
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing, word):
    """The position of the lowest set bit, or 64."""

    def generate(context, builder, signature, arguments):
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


@intrinsic
def load_word(typing, data, position):
    """Eight bytes from any position."""

    def generate(context, builder, signature, arguments):
        return builder.load(_pointer(context, builder, signature, arguments, 0, _WORD), align=1)

    return types.uint64(data, position), generate


@intrinsic
def claim(typing, counter, position, amount):
    """Add to an integer that threads share, and return what it was."""

    def generate(context, builder, signature, arguments):
        shared = _pointer(context, builder, signature, arguments, 0, _WORD)
        return builder.atomic_rmw("add", shared, arguments[2], "monotonic")

    return types.int64(counter, position, types.int64), generate


@intrinsic
def codes_within(typing, codes, position, low, span):
    """One bit for each of 64 byte codes: whether low <= code <= low + span."""
    vector = ir.VectorType(_BYTE, 64)

    def generate(context, builder, signature, arguments):
        def repeated(byte):
            first = builder.insert_element(ir.Constant(vector, None), byte, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), 64), None))

        loaded = builder.load(_pointer(context, builder, signature, arguments, 0, vector), align=1)
        shifted = builder.sub(loaded, repeated(arguments[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", shifted, repeated(arguments[3])), _WORD)

    return types.uint64(codes, position, types.uint8, types.uint8), generate


def _add_vector(context, builder, signature, arguments, term):
    total = _pointer(context, builder, signature, arguments, 0, term.type)
    builder.store(builder.fadd(builder.load(total, align=8), term), total, align=8)
    return context.get_dummy_value()


@intrinsic
def add_two(typing, totals, at, first, second):
    """totals[at : at + 2] += first, second, in one instruction."""

    def generate(context, builder, signature, arguments):
        term = ir.Constant(ir.VectorType(ir.DoubleType(), 2), None)
        for lane in range(2):
            term = builder.insert_element(term, arguments[2 + lane], ir.IntType(32)(lane))
        return _add_vector(context, builder, signature, arguments, term)

    return types.void(totals, at, types.float64, types.float64), generate


@intrinsic
def add_four(typing, totals, at, terms, source):
    """totals[at : at + 4] += terms[source : source + 4], in one instruction."""

    def generate(context, builder, signature, arguments):
        term = _pointer(context, builder, signature, arguments, 2, ir.VectorType(ir.DoubleType(), 4))
        return _add_vector(context, builder, signature, arguments, builder.load(term, align=8))

    return types.void(totals, at, terms, source), generate
