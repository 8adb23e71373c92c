import { adminHandler } from "../lib/lambda/admin-handler.ts";
import { awsPlatform } from "../lib/lambda/aws-platform.ts";

export const handler = adminHandler(awsPlatform());
