const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("tritonc");
  client = new LanguageClient(
    "tritonc",
    { command: settings.get("path"), args: ["lsp", ...settings.get("arguments")] },
    {
      documentSelector: [{ language: "python" }],
      synchronize: { fileEvents: workspace.createFileSystemWatcher("**/*.{py,tri,json}") },
    },
  );
  return client.start();
};

exports.deactivate = () => client?.stop();
