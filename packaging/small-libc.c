/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Smaller forms of what a static MIPS program takes from libgcc and musl, for one that has a single
 * thread.  musl-toolchain.sh builds this, and "./build.sh cross" links it.  It saves 7 kB.
 */
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*): these are the libraries' own names */
uint64_t __udivmoddi4(uint64_t dividend, uint64_t divisor, uint64_t *remainder);

/* In libgcc, each of these four has a whole copy of that. */
uint64_t __udivdi3(uint64_t dividend, uint64_t divisor)
{
	return __udivmoddi4(dividend, divisor, NULL);
}

uint64_t __umoddi3(uint64_t dividend, uint64_t divisor)
{
	uint64_t remainder;

	__udivmoddi4(dividend, divisor, &remainder);
	return remainder;
}

static uint64_t magnitude(int64_t number)
{
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

int64_t __divdi3(int64_t dividend, int64_t divisor)
{
	uint64_t quotient = __udivdi3(magnitude(dividend), magnitude(divisor));

	return (int64_t)((dividend < 0) != (divisor < 0) ? -quotient : quotient);
}

int64_t __moddi3(int64_t dividend, int64_t divisor)
{
	uint64_t remainder = __umoddi3(magnitude(dividend), magnitude(divisor));

	return (int64_t)(dividend < 0 ? -remainder : remainder);
}

/* Has every thread make a call, as setrlimit() needs on old kernels. */
void __synccall(void (*call)(void *), void *argument)
{
	call(argument);
}
/* NOLINTEND(*-reserved-identifier, cert-dcl*) */

/* musl has its two-way search once for each of these. */
char *strstr(const char *haystack, const char *needle)
{
	return memmem(haystack, strlen(haystack), needle, strlen(needle));
}

/* musl's also converts the times in some requests for old kernels.  Tally makes none of those. */
int ioctl(int fd, int request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	return (int)syscall(SYS_ioctl, fd, request, argument);
}
