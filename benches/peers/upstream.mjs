// The API behind the adapters: /rows/N answers with N rows of about 100 bytes.
import { createServer } from "node:http";

const rows = (length) => Array.from({ length }, (_, id) => ({ id, title: `row ${id}`, text: "word ".repeat(13) }));
const answers = new Map([10, 100].map((count) => [`/rows/${count}`, JSON.stringify({ rows: rows(count) })]));
createServer((request, response) => response.setHeader("content-type", "application/json").end(answers.get(request.url)))
  .listen(Number(process.env.PEER_PORT), "127.0.0.1");
