// usage: node slices.mjs ENGINE_FOLDER TRACE...
// Loads each trace as DevTools does, and prints one line of JSON for it: the threads, each with the slices that the
// engine kept, as [depth, name, start, length].
import fs from 'node:fs';
import {pathToFileURL} from 'node:url';

const [folder, ...paths] = process.argv.slice(2);
const load = file => import(pathToFileURL(`${folder}/${file}`));
await load('analyze-trace.mjs'); // stands in for the parts of a browser that the engine expects
const {TraceModel} = await load('models/trace/trace.js');

function flatten(nodes, depth, slices) {
    for (const {entry, children} of nodes) {
        if (entry.ph === 'X') slices.push([depth, entry.name, entry.ts, entry.dur]);
        flatten(children, depth + 1, slices);
    }
    return slices;
}

for (const path of paths) {
    const model = TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(fs.readFileSync(path, 'utf8')).traceEvents);
    const threads = [];
    for (const [pid, {threads: own}] of model.parsedTrace().data.Renderer.processes)
        for (const [tid, {name, tree}] of own)
            threads.push({pid, tid, name, slices: flatten(tree?.roots ?? [], 0, [])});
    console.log(JSON.stringify(threads));
}
