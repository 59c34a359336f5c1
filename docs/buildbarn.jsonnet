// Buildbarn on one machine, for warpcc. ROLE chooses the program, and DIR is the worker's folder: see cluster.md.
// It admits everyone, so add authentication and TLS before you listen on another address.
local dir = std.extVar('DIR');
local stepsAtOnce = 16;  // one for each core of the worker
local MiB = 1024 * 1024;

local address = { storage: '127.0.0.1:18980', scheduler: '127.0.0.1:18982', workers: '127.0.0.1:18983' };
local everyone = { allow: {} };
local server(at) = [{ listenAddresses: [at], authenticationPolicy: everyone }];
local storage = { grpc: { client: { address: address.storage } } };
local messages = { maximumMessageSizeBytes: 16 * MiB };

// A file must fit into one block. The largest is a compiler's: clang 22's libLLVM has 150 MB.
local inMemory(block) = { 'local': {
  blocksInMemory: { blockSizeBytes: block },
  oldBlocks: 2, currentBlocks: 4, newBlocks: 1,
  keyLocationMapInMemory: { entries: 1000000 },
  keyLocationMapMaximumGetAttempts: 16, keyLocationMapMaximumPutAttempts: 64,
} };

{
  storage: messages {
    grpcServers: server(address.storage),
    schedulers: { '': { endpoint: { address: address.scheduler } } },
    executeAuthorizer: everyone,
    contentAddressableStorage: { backend: inMemory(512 * MiB), getAuthorizer: everyone, putAuthorizer: everyone, findMissingAuthorizer: everyone },
    actionCache: { backend: inMemory(MiB), getAuthorizer: everyone, putAuthorizer: everyone },
  },
  scheduler: messages {
    clientGrpcServers: server(address.scheduler),
    workerGrpcServers: server(address.workers),
    contentAddressableStorage: storage,
    executeAuthorizer: everyone, modifyDrainsAuthorizer: everyone, killOperationsAuthorizer: everyone, synchronizeAuthorizer: everyone,
    actionRouter: { simple: {
      platformKeyExtractor: { action: {} },
      initialSizeClassAnalyzer: { defaultExecutionTimeout: '3600s', maximumExecutionTimeout: '3600s' },
    } },
    platformQueueWithNoWorkersTimeout: '900s',
  },
  // Do not set cleanProcessTable on a machine that you use: it kills your other processes.
  runner: {
    buildDirectoryPath: dir + '/build',
    grpcServers: [{ listenPaths: [dir + '/runner.sock'], authenticationPolicy: everyone }],
  },
  worker: messages {
    blobstore: { contentAddressableStorage: storage, actionCache: storage },
    scheduler: { address: address.workers },
    inputDownloadConcurrency: 4, outputUploadConcurrency: 4,
    buildDirectories: [{
      native: {
        buildDirectoryPath: dir + '/build', cacheDirectoryPath: dir + '/cache',
        maximumCacheFileCount: 100000, maximumCacheSizeBytes: 4096 * MiB, cacheReplacementPolicy: 'LEAST_RECENTLY_USED',
      },
      runners: [{ endpoint: { address: 'unix://' + dir + '/runner.sock' }, concurrency: stepsAtOnce, platform: {}, workerId: { id: 'w1' } }],
    }],
  },
}[std.extVar('ROLE')]
