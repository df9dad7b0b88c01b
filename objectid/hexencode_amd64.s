//go:build !purego

#include "textflag.h"

// SPLAT defines sixteen copies of the byte c.
#define SPLAT(name, c) \
	DATA name<>+0(SB)/8, $(c*0x0101010101010101); \
	DATA name<>+8(SB)/8, $(c*0x0101010101010101); \
	GLOBL name<>(SB), RODATA|NOPTR, $16

SPLAT(nibble, 0x0f)
SPLAT(nine, 9)
SPLAT(zero, 0x30) // '0'
SPLAT(gap, 0x27)  // from the character after '9' to 'a'

// DIGITS turns each byte of x, a number up to 15, into its hex digit.
#define DIGITS(x, letters) \
	MOVO    x, letters;            \
	PCMPGTB nine<>(SB), letters;   \
	PAND    gap<>(SB), letters;    \
	PADDB   zero<>(SB), x;         \
	PADDB   letters, x

// func encodeHex(dst *[hexLen]byte, id *ID)
TEXT ·encodeHex(SB), NOSPLIT, $0-16
	MOVQ dst+0(FP), DI
	MOVQ id+8(FP), SI

	// Read exactly twelve bytes. X0 gets the first eight and X1 the last four.
	MOVQ (SI), X0
	MOVL 8(SI), X1

	// Give each nibble a byte, the high nibble first.
	MOVO      X0, X2
	MOVO      X1, X3
	PSRLW     $4, X0
	PSRLW     $4, X1
	PUNPCKLBW X2, X0
	PUNPCKLBW X3, X1
	PAND      nibble<>(SB), X0
	PAND      nibble<>(SB), X1

	DIGITS(X0, X2)
	DIGITS(X1, X3)
	MOVOU X0, (DI)
	MOVQ  X1, 16(DI)
	RET
