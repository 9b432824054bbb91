// chain.js SECONDS: spends that much CPU time in outer, middle and inner.
function inner(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
    return sum;
}

function middle(rounds) {
    return inner(rounds) + 1;
}

function outer(rounds) {
    return middle(rounds) + 1;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < process.argv[2] * 1e6) outer(1000000);
