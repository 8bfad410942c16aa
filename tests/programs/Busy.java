// SPDX-License-Identifier: GPL-2.0-or-later
// Spends a second in compiled code.
public class Busy {
    static long sum;

    static void inner() {
        for (int i = 0; i < 100000; i++)
            sum += sum * 3 + i;
    }

    public static void main(String[] arguments) {
        for (long end = System.nanoTime() + 1000000000L; System.nanoTime() < end;)
            inner();
    }
}
