const { execFile } = require("child_process");
const { promisify } = require("util");
const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const LANGUAGES = ["markdown", "latex", "tex", "restructuredtext", "quarto"];
const SETTINGS = "**/{pyproject.toml,conf.py,*.yml,*.sty,*.cls}";
let client;

async function start() {
  await client?.stop().catch(() => {});
  const command = workspace.getConfiguration("derive").get("path");
  try {
    await promisify(execFile)(command, ["--version"]);
  } catch {
    window.showErrorMessage(`"${command}" could not be run. Install derive, or give its place in the setting derive.path.`);
    return;
  }
  client = new LanguageClient("derive", "derive", { command, args: ["lsp"] }, {
    documentSelector: LANGUAGES.flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme }))),
    synchronize: { fileEvents: workspace.createFileSystemWatcher(SETTINGS) },
  });
  await client.start();
}

exports.activate = (context) => {
  context.subscriptions.push(workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("derive") && start()));
  return start();
};
exports.deactivate = () => client?.stop();
