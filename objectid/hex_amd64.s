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

SPLAT(six, 6)
SPLAT(ten, 10)
SPLAT(lower, 0x20)
SPLAT(letterA, 0x61) // 'a'
SPLAT(colon, 0x3a)   // the character after '9'
SPLAT(sixteen, 16)
SPLAT(spill, 0x70)   // added to more than 15, it sets the top bit

// VALUES turns each hex digit of x into its number, and any other byte into more than 15.
// It reads each byte as a letter and as a digit, and keeps the smaller result:
//
//	letter: 'a' and 'A' become 0, and then 10; what came before them stays near 255.
//	digit:  '0' to '9' become 246 to 255, then 240 to 249, then 0 to 9; the rest end at 16 or more.
#define VALUES(x, letter) \
	MOVO    x, letter;             \
	POR     lower<>(SB), letter;   \
	PSUBB   letterA<>(SB), letter; \
	PADDUSB ten<>(SB), letter;     \
	PSUBB   colon<>(SB), x;        \
	PSUBUSB six<>(SB), x;          \
	PADDB   sixteen<>(SB), x;      \
	PMINUB  letter, x

// JOIN makes each pair of nibbles in x one 16-bit number.
#define JOIN(x, first) \
	MOVO  x, first;   \
	PSLLW $12, first; \
	POR   first, x;   \
	PSRLW $8, x

// func decodeHex(id *ID, s []byte) bool
TEXT ·decodeHex(SB), NOSPLIT, $0-33
	MOVQ s_len+16(FP), CX
	CMPQ CX, $24
	JNE  refuse

	// X0 gets the first sixteen digits and X1 the last sixteen.
	MOVQ  s_base+8(FP), SI
	MOVOU (SI), X0
	MOVOU 8(SI), X1
	VALUES(X0, X2)
	VALUES(X1, X3)

	MOVO     X0, X2
	POR      X1, X2
	PADDUSB  spill<>(SB), X2
	PMOVMSKB X2, AX
	TESTL    AX, AX
	JNZ      refuse

	JOIN(X0, X2)
	JOIN(X1, X3)
	PACKUSWB X1, X0      // bytes 0 to 7 of the id, then 4 to 11
	MOVQ     id+0(FP), DI
	MOVQ     X0, (DI)
	PSRLO    $12, X0
	MOVL     X0, 8(DI)
	MOVB     $1, ret+32(FP)
	RET

refuse:
	MOVB $0, ret+32(FP)
	RET
