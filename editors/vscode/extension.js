const { window, workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const LANGUAGES = ["markdown", "latex", "tex", "restructuredtext", "quarto"];
const SETTINGS = "**/{pyproject.toml,conf.py,*.yml,*.sty,*.cls}";
let client;

async function start() {
  await client?.stop().catch(() => {});
  const command = workspace.getConfiguration("derive").get("path");
  client = new LanguageClient("derive", "derive", { command, args: ["lsp"] }, {
    documentSelector: LANGUAGES.flatMap((language) => ["file", "untitled"].map((scheme) => ({ language, scheme }))),
    synchronize: { fileEvents: workspace.createFileSystemWatcher(SETTINGS) },
  });
  await client.start().catch(() => {
    window.showErrorMessage(`"${command} lsp" could not be started. Install derive, or give its place in the setting derive.path.`);
  });
}

exports.activate = (context) => {
  context.subscriptions.push(workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("derive") && start()));
  return start();
};
exports.deactivate = () => client?.stop();
