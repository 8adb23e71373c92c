import { adminApi } from "../admin/api.ts";
import type { Platform } from "../gateway/platform.ts";
import { streamingHandler } from "./streaming-handler.ts";

export const adminHandler = (platform: Platform) => streamingHandler(adminApi(platform));
