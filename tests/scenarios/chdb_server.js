// chdb_server.js MODULE FOLDER: as much of ClickHouse's HTTP interface as the tools use, in front
// of the embedded engine. It prints its URL.
const fs = require("node:fs");
const http = require("node:http");
const { Session } = require(process.argv[2]);

const folder = process.argv[3];
let session;

function run(sql) {
    return session.queryAsync(sql, { format: "TabSeparated" });
}

async function insert(target, bytes) {
    fs.writeFileSync(`${folder}/rows`, bytes);
    await run(`${target} FROM INFILE '${folder}/rows' FORMAT RowBinary`);
}

async function answer(request, body) {
    const parameters = new URL(request.url, "http://chdb").searchParams;
    const query = parameters.get("query") ?? body.toString();
    const type = request.headers["content-type"] ?? "";
    const given = [];

    if (parameters.has("insert_distributed_sync"))
        await run(`SET insert_distributed_sync = ${parameters.get("insert_distributed_sync")}`);
    if (query.startsWith("INSERT")) {
        await insert(query.replace(/ FORMAT RowBinary$/, ""), body);
        return Buffer.alloc(0);
    }
    try {
        const form = type.startsWith("multipart/")
            ? await new Response(body, { headers: { "content-type": type } }).formData()
            : [];
        for (const [name, file] of form) {
            await run(`CREATE TEMPORARY TABLE ${name} (${parameters.get(`${name}_structure`)})`);
            given.push(name);
            if (file.size) await insert(`INSERT INTO ${name}`, Buffer.from(await file.arrayBuffer()));
        }
        return Buffer.from((await run(query)).bytes());
    } finally {
        for (const name of given) await run(`DROP TEMPORARY TABLE ${name}`);
    }
}

let turn = Promise.resolve();
const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());

    turn = turn
        .then(() => answer(request, body))
        .then(
            (bytes) => response.end(bytes),
            (error) => response.writeHead(500).end(String(error.message)),
        );
});
server.listen(0, "127.0.0.1", () => {
    const { port } = server.address();

    // The cluster's one shard has the engine's own port, so it is queried without a connection.
    fs.writeFileSync(
        `${folder}/config.xml`,
        `<clickhouse><tcp_port>${port}</tcp_port><remote_servers><fleet><shard><replica>
        <host>127.0.0.1</host><port>${port}</port></replica></shard></fleet></remote_servers></clickhouse>`,
    );
    session = new Session(`${folder}/data`, { connectionArgs: [`--config-file=${folder}/config.xml`] });
    console.log(`http://127.0.0.1:${port}`);
});
