-- Edits files as a user would, with Neovim's own client, and writes what it saw as JSON.
local seen, published = {}, {}

local client = vim.lsp.start_client({
  name = "derive",
  cmd = { os.getenv("PYTHON"), "-m", "derive", "lsp" },
  root_dir = vim.fn.getcwd(),
  flags = { debounce_text_changes = 0 },
  handlers = {
    ["textDocument/publishDiagnostics"] = function(_, result) published[result.uri] = result end,
  },
})

local function diagnostics(holds)
  local uri, version = vim.uri_from_bufnr(0), vim.lsp.util.buf_versions[vim.api.nvim_get_current_buf()]
  assert(vim.wait(60000, function()
    local last = published[uri]
    return last and last.version == version and (holds == nil or holds(last.diagnostics))
  end, 5), "no diagnostics came: " .. vim.inspect(published))
  return published[uri].diagnostics
end

local function open(name)
  vim.cmd("hide edit " .. name)
  vim.lsp.buf_attach_client(0, client)
  assert(vim.wait(60000, function() return published[vim.uri_from_bufnr(0)] end, 5), "the server did not answer")
end

local function set_line(number, text) vim.api.nvim_buf_set_lines(0, number, number + 1, false, { text }) end
local function text() return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), "\n") end

local function ask(method, params)
  params.textDocument = { uri = vim.uri_from_bufnr(0) }
  return vim.lsp.buf_request_sync(0, method, params, 60000)[client].result
end

local function act(line, character, title)
  local at, before = { line = line, character = character }, text()
  for _, action in ipairs(ask("textDocument/codeAction", { range = { start = at, ["end"] = at }, context = { diagnostics = {} } })) do
    if action.title:find(title, 1, true) and text() == before then
      if action.edit then vim.lsp.util.apply_workspace_edit(action.edit, "utf-16") else ask("workspace/executeCommand", action.command) end
      assert(vim.wait(60000, function() return text() ~= before end, 5), "no edit came")
    end
  end
  assert(text() ~= before, "there is no action " .. title)
  return { text = text(), diagnostics = diagnostics() }
end

local ok, problem = pcall(function()
  open("chapter.tex")
  seen.opened = diagnostics()
  seen.hover = ask("textDocument/hover", { position = { line = 0, character = 8 } }).contents.value
  seen.fixed = act(0, seen.opened[1].range.start.character, "Fix")

  local typed = [[$\sq{(a - b)} = a^2 - \frac{4ab}{2} - b^2$]]
  for length = 1, #typed do set_line(1, typed:sub(1, length)) end
  seen.typed = diagnostics(function(found) return #found > 0 end)
  seen.hinted = act(1, 20, "skip")

  open("main.tex")
  set_line(1, [[\newcommand{\sq}[1]{#1^3}]])
  diagnostics()
  vim.cmd("hide edit chapter.tex")
  seen.redefined = diagnostics(function(found) return #found > 0 end)

  open("sections.md")
  local publish, lines = vim.lsp.get_client_by_id(client).handlers, {}
  local keep = publish["textDocument/publishDiagnostics"]
  publish["textDocument/publishDiagnostics"] = function(problem, result)
    keep(problem, result)
    local found = vim.tbl_map(function(one) return one.range.start.line end, result.diagnostics)
    table.sort(found)
    if result.uri == vim.uri_from_bufnr(0) and #found == 3 then table.insert(lines, found) end
  end
  diagnostics(function(found) return #found == 2 end)
  vim.api.nvim_buf_set_lines(0, 6, 6, false, { "$7 + 7 = 15$", "" })
  assert(vim.wait(60000, function() return #lines == 2 end, 5), "the section and then the whole were expected")
  seen.sections = lines

  open("hole.md")
  seen.filled = act(4, 3, "derivation")
  seen.filled.hover = ask("textDocument/hover", { position = { line = 4, character = 2 } }).contents.value
end)
seen.problem = not ok and tostring(problem) or nil
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.lsp.stop_client(client)
vim.cmd("qall!")
