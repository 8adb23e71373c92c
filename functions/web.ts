import { awsPlatform } from "../lib/lambda/aws-platform.ts";
import { runWebFunction } from "../lib/web/main.ts";

runWebFunction(awsPlatform());
