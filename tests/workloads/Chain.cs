// Chain SECONDS: spends that much CPU time in Outer, Middle and Inner, and in a library's sort.
using System;
using System.Runtime.CompilerServices;

namespace Shop;

static class Chain
{
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Inner(int rounds)
    {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
            sum = sum * 31 + i % 7;
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Middle(int rounds) => Inner(rounds) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Middle(string digits) => Inner(int.Parse(digits)) + 2;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Outer(int rounds) => Middle(rounds) + Middle(rounds.ToString());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Tidy(Random random)
    {
        var words = new string[300];
        for (int i = 0; i < words.Length; i++)
            words[i] = random.Next().ToString();
        Array.Sort(words, StringComparer.Ordinal);
        return words[0].Length;
    }

    static void Main(string[] arguments)
    {
        var random = new Random(1);
        var limit = TimeSpan.FromSeconds(double.Parse(arguments[0]));
        Console.WriteLine("ready");
        while (Environment.CpuUsage.UserTime < limit)
            sink += Outer(50000) + Tidy(random);
    }
}
